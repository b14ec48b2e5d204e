// Solves A x = (1, 1, 1, ...) for a symmetric matrix. Only its lower triangle is loaded, and Eigen maps those arrays.
#include <cstdio>
#include <cstring>
#include <memory>

#include <Eigen/SparseCholesky>
#include <sptstore.h>

using Matrix = Eigen::SparseMatrix<double, Eigen::ColMajor, int64_t>;

static int fail(const char *path, const char *message) {
    std::fprintf(stderr, "%s: %s\n", path, message);
    return 1;
}

int main(int argc, char **argv) {
    if (argc != 2) return fail("usage", "solve MATRIX.mtx");
    spt_error error;
    spt_facts *facts;
    if (spt_info(argv[1], nullptr, &facts, &error) != SPT_OK) return fail(argv[1], error.message);
    const bool is_symmetric = std::strcmp(facts->symmetry, "symmetric") == 0;
    spt_facts_release(facts);
    if (!is_symmetric) return fail(argv[1], "the file is not marked as symmetric");

    spt_options options = spt_default_options();
    options.triangle = "lower";
    options.dtype = SPT_FLOAT64;
    options.index_width = 64;
    spt_tensor *lower;
    if (spt_load(argv[1], "csc", &options, &lower, &error) != SPT_OK) return fail(argv[1], error.message);
    const std::unique_ptr<spt_tensor, void (*)(spt_tensor *)> owner(lower, spt_tensor_release);

    const int64_t order = spt_shape(lower)[0];
    const Eigen::Map<const Matrix> matrix(order, order, spt_number_of_entries(lower),
                                          static_cast<const int64_t *>(spt_positions(lower, 1).data),
                                          static_cast<const int64_t *>(spt_coordinates(lower, 1).data),
                                          static_cast<const double *>(spt_values(lower).data));
    const Eigen::SimplicialLDLT<Matrix, Eigen::Lower> factors(matrix);
    if (factors.info() != Eigen::Success) return fail(argv[1], "the matrix cannot be factorised");
    const Eigen::VectorXd solution = factors.solve(Eigen::VectorXd::Ones(order));
    for (const double value : solution) std::printf("%.12g\n", value);
}
