// sptstore.h for C++11 and later: objects that own their handles, and exceptions in place of statuses.
//
// sptstore.h documents each call. Any that has no method here takes `get()`, and `check` or `make` throws its error.
#ifndef SPTSTORE_HPP
#define SPTSTORE_HPP

#include <complex>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "sptstore.h"

namespace spt {

// `what()` starts with the line, where one is at fault. It ends with the path, if the call took one.
class Error : public std::runtime_error {
public:
    explicit Error(const spt_error &error)
        : std::runtime_error((error.line ? "line " + std::to_string(error.line) + ": " : "") + error.message),
          status(error.status), line(error.line) {}
    Error(spt_status kind, const char *message) : std::runtime_error(message), status(kind), line(0) {}
    Error(const Error &error, const std::string &path)
        : std::runtime_error(error.what() + (" (" + path + ")")), status(error.status), line(error.line) {}

    spt_status status;
    int64_t line;
};

// Calls a function of sptstore.h with the arguments before its `error`.
template <class Function, class... Arguments> void check(Function function, Arguments... arguments) {
    spt_error error;
    if (function(arguments..., &error) != SPT_OK) throw Error(error);
}

// The same for a function whose first argument is a path.
template <class Function, class... Arguments>
void check_file(Function function, const std::string &path, Arguments... arguments) {
    spt_error error;
    if (function(path.c_str(), arguments..., &error) != SPT_OK) throw Error(Error(error), path);
}

// The spt_dtype of a C++ type.
template <class T> constexpr spt_dtype dtype_of() {
    static_assert(std::is_integral<T>::value && sizeof(T) <= 8, "sptstore has no such type");
    return static_cast<spt_dtype>((std::is_signed<T>::value ? SPT_INT8 : SPT_UINT8) +
                                  (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4));
}
template <> constexpr spt_dtype dtype_of<bool>() { return SPT_BOOL; }
template <> constexpr spt_dtype dtype_of<float>() { return SPT_FLOAT32; }
template <> constexpr spt_dtype dtype_of<double>() { return SPT_FLOAT64; }
template <> constexpr spt_dtype dtype_of<std::complex<float>>() { return SPT_COMPLEX64; }
template <> constexpr spt_dtype dtype_of<std::complex<double>>() { return SPT_COMPLEX128; }

// The default options, to be changed member by member.
struct Options : spt_options {
    Options() : spt_options(spt_default_options()) {}
};

// Views of the caller's memory: to be read, and to be filled.
template <class T> spt_array array(const T *data, int64_t length) { return {data, length, 1, dtype_of<T>()}; }
template <class T> spt_array array(const std::vector<T> &items) {
    return array(items.data(), static_cast<int64_t>(items.size()));
}
template <class T> spt_column column(T *data, int64_t length) { return {data, length, 1, dtype_of<T>()}; }
template <class T> spt_column column(std::vector<T> &items) {
    return column(items.data(), static_cast<int64_t>(items.size()));
}

// The elements of an array, which must have this type and the stride 1.
template <class T> const T *data(const spt_array &view) {
    if (view.dtype != dtype_of<T>() || view.stride != 1)
        throw Error(SPT_ERROR_ARGUMENT, "the array is absent, strided or of another type; set the options `dtype` and "
                                        "`index_width`, or copy it with export_to");
    return static_cast<const T *>(view.data);
}

// Copies share the tensor, which never changes.
class Tensor {
public:
    // Takes over a reference.
    explicit Tensor(spt_tensor *handle) : handle_(handle, spt_tensor_release) {}
    spt_tensor *get() const noexcept { return handle_.get(); }

    // Calls a function of sptstore.h with the arguments before its `out`.
    template <class Function, class... Arguments> static Tensor make(Function function, Arguments... arguments) {
        spt_tensor *out;
        check(function, arguments..., &out);
        return Tensor(out);
    }

    std::vector<int64_t> shape() const { return {spt_shape(get()), spt_shape(get()) + spt_ndim(get())}; }
    int64_t number_of_entries() const noexcept { return spt_number_of_entries(get()); }
    const spt_facts *facts() const noexcept { return spt_tensor_facts(get()); }
    template <class T> const T *positions(int level) const { return data<T>(spt_positions(get(), level)); }
    template <class T> const T *coordinates(int level) const { return data<T>(spt_coordinates(get(), level)); }
    template <class T> const T *values() const { return data<T>(spt_values(get())); }

    Tensor to_layout(const char *layout, const spt_options &options = Options()) const {
        return make(spt_to_layout, get(), layout, &options);
    }
    void export_to(const std::vector<spt_column> &level_arrays, spt_column stored_values,
                   spt_index_base base = SPT_FROM_ZERO, const spt_options &options = Options()) const {
        check(spt_export, get(), level_arrays.data(), static_cast<int>(level_arrays.size()), stored_values, base,
              &options);
    }

private:
    std::shared_ptr<spt_tensor> handle_;
};

inline Tensor load(const std::string &path, const char *layout = nullptr, const spt_options &options = Options()) {
    spt_tensor *out;
    check_file(spt_load, path, layout, &options, &out);
    return Tensor(out);
}

inline void save(const std::string &path, const Tensor &tensor, const spt_options &options = Options()) {
    check_file(spt_save, path, tensor.get(), &options);
}

// One that is destroyed before `close` writes nothing, so an exception leaves the old file whole.
class Writer {
public:
    Writer(const std::string &path, const std::vector<int64_t> &shape, spt_dtype dtype, const char *layout = nullptr,
           const spt_options &options = Options())
        : handle_(nullptr, spt_writer_abandon), ndim_(shape.size()) {
        spt_writer *out;
        check_file(spt_writer_open, path, static_cast<int>(ndim_), shape.data(), dtype, layout, &options, &out);
        handle_.reset(out);
    }
    spt_writer *get() const noexcept { return handle_.get(); }

    void append(const std::vector<spt_array> &coordinates, spt_array values) {
        if (coordinates.size() != ndim_) {
            handle_.reset();
            throw Error(SPT_ERROR_ARGUMENT, "`coordinates` needs one array for each dimension");
        }
        check(spt_writer_append, get(), coordinates.data(), values);
    }
    void close() { check(spt_writer_close, handle_.release()); }

private:
    std::unique_ptr<spt_writer, void (*)(spt_writer *)> handle_;
    size_t ndim_;
};

}  // namespace spt

#endif
