/* Several processes share one file: each reads its own part, as the ranks of an MPI job would, and sums its values. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sptstore.h>

enum { BATCH = 4096 };

typedef struct {
    int64_t entries, read, listed;
    double sum;
} Totals;

static spt_status sum_part(const char *path, int part, int parts, Totals *totals, spt_error *error) {
    spt_options options = spt_default_options();
    options.dtype = SPT_FLOAT64;
    options.threads = 1;
    options.part = part;
    options.parts = parts;

    spt_reader *reader;
    if (spt_reader_open(path, &options, &reader, error) != SPT_OK) return error->status;
    double values[BATCH];
    int64_t count;
    while (spt_reader_next(reader, BATCH, NULL, values, &count, error) == SPT_OK && count > 0) {
        for (int64_t i = 0; i < count; i++) totals->sum += values[i];
        totals->entries += count;
    }
    totals->read = spt_reader_facts(reader)->read;
    totals->listed = spt_reader_facts(reader)->listed;
    spt_reader_close(reader);
    return error->status;
}

int main(int argc, char **argv) {
    int parts = argc == 3 ? atoi(argv[2]) : 0, results[2];
    if (parts < 1 || pipe(results) != 0) {
        fprintf(stderr, "usage: shares FILE PROCESSES\n");
        return 2;
    }
    for (int part = 0; part < parts; part++) {
        if (fork() != 0) continue;
        Totals totals = {0, 0, 0, 0};
        spt_error error;
        if (sum_part(argv[1], part, parts, &totals, &error) == SPT_OK)
            return write(results[1], &totals, sizeof totals) != sizeof totals;
        if (error.line) fprintf(stderr, "%s:%lld: %s\n", argv[1], (long long)error.line, error.message);
        else fprintf(stderr, "%s: %s\n", argv[1], error.message);
        return 1;
    }
    close(results[1]);

    Totals all = {0, 0, 0, 0}, one;
    int finished = 0;
    for (; read(results[0], &one, sizeof one) == sizeof one; finished++) {
        all.entries += one.entries;
        all.read += one.read;
        all.sum += one.sum;
        all.listed = one.listed;
    }
    while (wait(NULL) > 0) {}
    if (finished < parts) return 1;
    /* Only the parts together can see that a text file has lost rows. */
    if (all.listed >= 0 && all.read != all.listed) {
        fprintf(stderr, "%s: has %lld rows, not %lld\n", argv[1], (long long)all.read, (long long)all.listed);
        return 1;
    }
    printf("%lld entries, which sum to %.10g\n", (long long)all.entries, all.sum);
    return 0;
}
