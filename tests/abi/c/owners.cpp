// Uses sptstore.hpp. Meant for LeakSanitizer, in an empty folder.
#include <sptstore.hpp>

#include "check.h"

static_assert(spt::dtype_of<int8_t>() == SPT_INT8 && spt::dtype_of<short>() == SPT_INT16 &&
              spt::dtype_of<long long>() == SPT_INT64 && spt::dtype_of<unsigned>() == SPT_UINT32, "");

template <class Work> static spt::Error error_of(Work work) {
    try {
        work();
    } catch (const spt::Error &error) {
        return error;
    }
    return spt::Error(SPT_OK, "");
}

static void write_matrix(const std::vector<int> &rows) {
    const std::vector<int> columns = {2, 0};
    spt::Writer writer("a.mtx", {2, 3}, spt::dtype_of<double>());
    writer.append({spt::array(rows), spt::array(columns)}, spt::array(std::vector<float>{1.5f, 4}));
    writer.close();
}

int main() {
    write_matrix({1, 0});
    CHECK(error_of([] { write_matrix({2, 0}); }).status == SPT_ERROR_LAYOUT);
    spt::Writer unfinished("b.mtx", {2, 3}, SPT_FLOAT64);
    CHECK(error_of([&] { unfinished.append({}, spt_array()); }).status == SPT_ERROR_ARGUMENT);
    CHECK(error_of([&] { unfinished.close(); }).status == SPT_ERROR_ARGUMENT);

    spt::Options options;
    options.index_width = 64;
    const spt::Tensor matrix = spt::load("a.mtx", "csr", options), copy = matrix;
    CHECK((copy.shape() == std::vector<int64_t>{2, 3}) && copy.number_of_entries() == 2);
    CHECK(std::string(copy.facts()->format) == "mtx");
    CHECK(matrix.positions<int64_t>(1)[1] == 1 && matrix.coordinates<int64_t>(1)[1] == 2);
    CHECK(matrix.values<double>()[0] == 4);
    CHECK(error_of([&] { matrix.coordinates<int32_t>(1); }).status == SPT_ERROR_ARGUMENT);

    std::vector<short> starts(4), rows(2);
    std::vector<std::complex<float>> values(2);
    matrix.to_layout("csc").export_to({spt::column(starts), spt::column(rows)}, spt::column(values), SPT_FROM_ONE);
    CHECK((starts == std::vector<short>{1, 2, 2, 3}) && (rows == std::vector<short>{1, 2}) && values[1] == 1.5f);

    spt::save("a.mtx", spt::Tensor::make(spt_transpose, matrix.get(), nullptr));
    CHECK(spt::load("a.mtx").shape()[0] == 3);

    FILE *bad = fopen("bad.mtx", "w");
    fputs("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 x 1\n", bad);
    fclose(bad);
    const spt::Error error = error_of([] { spt::load("bad.mtx"); });
    CHECK(error.status == SPT_ERROR_FORMAT && error.line == 3 && strncmp(error.what(), "line 3: ", 8) == 0);
    CHECK(strstr(error.what(), "bad.mtx") && strstr(error_of([] { spt::load("nope.mtx"); }).what(), "nope.mtx"));
    CHECK(strstr(error_of([&] { spt::save("no/a.mtx", matrix); }).what(), "no/a.mtx"));
}
