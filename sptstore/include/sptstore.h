/* sptstore: sparse tensors in MLIR's level formats. C99 and C++. */
#ifndef SPTSTORE_H
#define SPTSTORE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPT_VERSION "0.1.0"
#define SPT_MAX_RANK 64

/* The version of the library that is running, in static storage. */
const char *spt_version(void);

typedef enum spt_status {
    SPT_OK = 0,
    SPT_ERROR_FORMAT = 1,   /* a file is damaged or ambiguous, or cannot hold a tensor */
    SPT_ERROR_LAYOUT = 2,   /* a bad layout, array or coordinate; a failed merge or cast */
    SPT_ERROR_LIMIT = 3,    /* input past a documented limit */
    SPT_ERROR_MEMORY = 4,   /* an allocation failed */
    SPT_ERROR_SYSTEM = 5,   /* a system call failed */
    SPT_ERROR_ARGUMENT = 6, /* an option or argument makes no sense */
    SPT_CANCELLED = 7       /* one of the caller's callbacks stopped the work */
} spt_status;

typedef struct spt_error {
    spt_status status;
    int64_t line; /* counted from 1; 0 where no one line is at fault */
    char message[512];
} spt_error;

typedef enum spt_dtype {
    SPT_NO_DTYPE = 0,
    SPT_BOOL = 1,
    SPT_INT8 = 2,
    SPT_INT16 = 3,
    SPT_INT32 = 4,
    SPT_INT64 = 5,
    SPT_UINT8 = 6,
    SPT_UINT16 = 7,
    SPT_UINT32 = 8,
    SPT_UINT64 = 9,
    SPT_FLOAT16 = 10,
    SPT_BFLOAT16 = 11,
    SPT_FLOAT32 = 12,
    SPT_FLOAT64 = 13,
    SPT_COMPLEX64 = 14,
    SPT_COMPLEX128 = 15,
    SPT_FLOAT8_E3M4 = 16,
    SPT_FLOAT8_E4M3 = 17,
    SPT_FLOAT8_E4M3B11FNUZ = 18,
    SPT_FLOAT8_E4M3FN = 19,
    SPT_FLOAT8_E4M3FNUZ = 20,
    SPT_FLOAT8_E5M2 = 21,
    SPT_FLOAT8_E5M2FNUZ = 22,
    SPT_FLOAT8_E8M0FNU = 23
} spt_dtype;

/* One format bit, property bits, and for a structured level n (bits 16-23) and m (bits 24-31). */
typedef uint32_t spt_level_type;

enum {
    SPT_NONUNIQUE = 1,
    SPT_NONORDERED = 2,
    SPT_DENSE = 4,
    SPT_COMPRESSED = 8,
    SPT_SINGLETON = 16,
    SPT_LOOSE_COMPRESSED = 32,
    SPT_STRUCTURED = 64,
    SPT_BATCH = 128,
    SPT_SOA = 256
};

/* `formats` is any of the format bits, or-ed together. */
static inline int spt_level_is_any(spt_level_type t, uint32_t formats) { return (t & formats) != 0; }
static inline int spt_level_is_dense(spt_level_type t) { return (t & SPT_DENSE) != 0; }
static inline int spt_level_is_compressed(spt_level_type t) { return (t & SPT_COMPRESSED) != 0; }
static inline int spt_level_is_singleton(spt_level_type t) { return (t & SPT_SINGLETON) != 0; }
static inline int spt_level_is_loose_compressed(spt_level_type t) { return (t & SPT_LOOSE_COMPRESSED) != 0; }
static inline int spt_level_is_structured(spt_level_type t) { return (t & SPT_STRUCTURED) != 0; }
static inline int spt_level_is_unique(spt_level_type t) { return (t & SPT_NONUNIQUE) == 0; }
static inline int spt_level_is_ordered(spt_level_type t) { return (t & SPT_NONORDERED) == 0; }

#ifdef __cplusplus
}
#endif

#endif
