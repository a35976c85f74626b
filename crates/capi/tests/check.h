// What the C tests share. A failed check ends the program.

#include <residuum.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                        \
    do {                                                                                        \
        if (!(condition)) {                                                                     \
            fprintf(stderr, "%s:%d: %s (%s)\n", __FILE__, __LINE__, #condition, residuum_error()); \
            exit(1);                                                                            \
        }                                                                                       \
    } while (0)
#define OK(call) CHECK((call) == RESIDUUM_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(residuum_error(), words))
#define INVALID(call, words) FAILS(call, RESIDUUM_INVALID, words)

static inline residuum_u128 wide(uint64_t low) { return (residuum_u128){low, 0}; }
