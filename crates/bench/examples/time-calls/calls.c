// Times one feature from C. It is used as main.rs is, and does the same work.

#include <inttypes.h>
#include <residuum.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const residuum_u128 GOLDILOCKS = {0xffffffff00000001, 0};
static residuum_session *session;
static residuum_ring *ring;
static residuum_ntt *ntt;
static uint64_t size, *a, *b, *wide, *out;
// The limbs of a and of b.
static size_t n;
static char *digits;

static void check(residuum_status status) {
    if (status != RESIDUUM_OK) {
        fprintf(stderr, "error: %s\n", residuum_error());
        exit(1);
    }
}

static uint64_t mix(uint64_t x) { return (x ^ x >> 29) * 0x9e3779b97f4a7c15; }

static uint64_t *words(size_t count, uint64_t seed) {
    uint64_t *words = malloc(8 * count + 8);
    for (size_t i = 0; i < count; i++) words[i] = mix(mix(i + (seed << 32))) >> 1 | 1;
    return words;
}

static uint64_t last(char *text) {
    uint64_t character = text[strlen(text) - 1];
    residuum_free(text);
    return character;
}

// Defines a function that declares a variable, makes a call, and returns a word of its result.
#define FEATURE(name, variable, call, result) \
    static uint64_t time_##name(void) {       \
        variable;                             \
        check(call);                          \
        return result;                        \
    }

FEATURE(multiply, , residuum_multiply(session, out, 2 * n, a, n, b, n), out[0])
FEATURE(div_rem, , residuum_div_rem(session, out + n, n + 1, out, n, wide, 2 * n, b, n), out[0])
FEATURE(sqrt_rem, , residuum_sqrt_rem(session, out, n / 2 + 1, out + n, n / 2 + 2, a, n), out[0])
FEATURE(pow_mod, uint64_t e = 65537, residuum_pow_mod(session, out, n, a, n, &e, 1, b, n), out[0])
FEATURE(gcd, , residuum_gcd(session, out, n, a, n, b, n), out[0])
FEATURE(jacobi, int32_t sign, residuum_jacobi(session, &sign, false, a, n, b, n), sign + 1)
FEATURE(to_text, char *text, residuum_to_text(session, &text, 10, a, n), last(text))
FEATURE(from_text, bool sign, residuum_from_text(session, out, n, &sign, digits), out[0])
FEATURE(pi, char *text, residuum_pi(session, &text, size), last(text))
FEATURE(ll, residuum_verdict it, residuum_ll(session, &it, size), it.is_prime)
FEATURE(prp, residuum_verdict it, residuum_prp(session, &it, size, NULL, 0, 0), it.is_prime)
FEATURE(count_primes, residuum_u128 count,
        residuum_count_primes(session, &count, (residuum_u128){size, 0}, false), count.low)
FEATURE(count_between, uint64_t count, residuum_count_between(session, &count, 0, size), count)
FEATURE(nth_prime, uint64_t prime, residuum_nth_prime(session, &prime, size), prime)
FEATURE(ring, , residuum_ring_square(ring, 0, 1), 0)
FEATURE(ntt, , residuum_ntt_forward(ntt, a, n), a[0])
FEATURE(words, , residuum_words_pow_mod(session, 64, a, b, n, GOLDILOCKS), a[0])
FEATURE(ntt_primes, residuum_ntt_prime found[size]; size_t count,
        residuum_ntt_primes(session, found, size, &count, 60, 1 << 20, false, false),
        found[count - 1].q.low)

static uint64_t time_factor(void) {
    residuum_search search = {.exponent = 1000003, .from_bits = 1, .to_bits = size};
    residuum_u128 *factors;
    size_t count;
    check(residuum_factor(session, &factors, &count, &search));
    residuum_free(factors);
    return count;
}

static uint64_t time_primes(void) {
    residuum_primes *primes;
    size_t count;
    check(residuum_primes_new(&primes, 0, UINT64_MAX));
    check(residuum_primes_take(primes, out, size, &count));
    residuum_primes_free(primes);
    return out[count - 1];
}

// With how much of the size makes one word of the operands, or 0 if there are none.
#define ROW(name, unit) {#name, time_##name, unit}
static const struct feature {
    const char *name;
    uint64_t (*call)(void);
    uint64_t unit;
} FEATURES[] = {
    ROW(multiply, 64), ROW(div_rem, 64),     ROW(sqrt_rem, 64),     ROW(pow_mod, 64),
    ROW(gcd, 64),      ROW(jacobi, 64),      ROW(to_text, 64),      ROW(from_text, 64),
    ROW(pi, 0),        ROW(ll, 0),           ROW(prp, 0),           ROW(factor, 0),
    ROW(ring, 64),     ROW(count_primes, 0), ROW(count_between, 0), ROW(nth_prime, 0),
    ROW(primes, 1),    ROW(ntt, 1),          ROW(ntt_primes, 0),    ROW(words, 1),
    {0},
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(int argc, char **argv) {
    const struct feature *feature = FEATURES;
    while (feature->name && (argc != 3 || strcmp(feature->name, argv[1]))) feature++;
    if (!feature->name) {
        fprintf(stderr, "usage: %s FEATURE SIZE\n", argv[0]);
        return 2;
    }
    size = strtoull(argv[2], NULL, 10);
    n = feature->unit ? size / feature->unit : 0;
    a = words(n, 1), b = words(n, 2), wide = words(2 * n, 3), out = words(2 * n + 2, 0);

    check(residuum_open(&(residuum_options){.device = "cpu", .threads = 1}, &session));
    if (feature->call == time_from_text) check(residuum_to_text(session, &digits, 10, a, n));
    if (feature->call == time_ntt) {
        residuum_ntt_options options = {.bits = 64, .modulus = GOLDILOCKS, .length = n};
        check(residuum_ntt_new(session, &ntt, &options));
    }
    if (feature->call == time_ring) {
        check(residuum_ring_new(session, &ring, size, 1));
        check(residuum_ring_write(ring, 0, a, n));
    }

    for (uint64_t calls, result = 0; scanf("%" SCNu64, &calls) == 1; fflush(stdout)) {
        double began = now();
        while (calls--) result = feature->call();
        printf("%.9f %" PRIu64 "\n", now() - began, result);
    }
}
