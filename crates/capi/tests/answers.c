// Every function gives right answers: GMP's, the compiler's, or published ones.

#include <gmp.h>

#include "check.h"

#define LIMBS(z) mpz_limbs_read(z), mpz_size(z)
enum { ROOM = 8000 };
static residuum_session *session;
static uint64_t first[ROOM], second[ROOM], third[ROOM];

static bool equals(const uint64_t *limbs, const mpz_t expected) {
    mpz_t view;
    return mpz_cmp(mpz_roinit_n(view, limbs, ROOM), expected) == 0;
}

static void integers(gmp_randstate_t random, unsigned bits) {
    mpz_t a, b, e, x, y;
    mpz_inits(a, b, e, x, y, NULL);
    mpz_rrandomb(a, random, 2 * bits);
    mpz_urandomb(b, random, bits);
    mpz_urandomb(e, random, 20);
    mpz_setbit(b, 0);

    OK(residuum_multiply(session, first, ROOM, LIMBS(a), LIMBS(b)));
    mpz_mul(x, a, b);
    CHECK(equals(first, x));
    OK(residuum_multiply(session, first, ROOM, first, mpz_size(x), LIMBS(b)));
    mpz_mul(x, x, b);
    CHECK(equals(first, x));
    OK(residuum_div_rem(session, first, ROOM, second, ROOM, LIMBS(a), LIMBS(b)));
    mpz_fdiv_qr(x, y, a, b);
    CHECK(equals(first, x) && equals(second, y));
    OK(residuum_sqrt_rem(session, first, ROOM, second, ROOM, LIMBS(a)));
    mpz_sqrtrem(x, y, a);
    CHECK(equals(first, x) && equals(second, y));
    OK(residuum_pow_mod(session, first, ROOM, LIMBS(a), LIMBS(e), LIMBS(b)));
    mpz_powm(x, a, e, b);
    CHECK(equals(first, x));
    OK(residuum_gcd(session, first, ROOM, LIMBS(a), LIMBS(b)));
    mpz_gcd(x, a, b);
    CHECK(equals(first, x));
    bool flag;
    mpz_t g;
    mpz_init(g);
    mpz_gcdext(g, x, y, a, b);
    OK(residuum_extended_gcd(session, first, ROOM, second, ROOM, third, ROOM, &flag, LIMBS(a), LIMBS(b)));
    CHECK(equals(first, g) && flag == (mpz_sgn(y) > 0));
    mpz_abs(x, x);
    mpz_abs(y, y);
    CHECK(equals(second, x) && equals(third, y));
    mpz_clear(g);
    if (mpz_invert(x, a, b)) {
        OK(residuum_inverse_mod(session, first, ROOM, LIMBS(a), LIMBS(b)));
        OK(residuum_pow_mod_negative(session, second, ROOM, LIMBS(a), LIMBS(e), LIMBS(b)));
        mpz_powm(y, x, e, b);
        CHECK(equals(first, x) && equals(second, y));
    } else {
        INVALID(residuum_inverse_mod(session, first, ROOM, LIMBS(a), LIMBS(b)), "no inverse");
    }
    if (bits < 1000) {
        OK(residuum_next_prime(session, first, ROOM, LIMBS(a)));
        mpz_nextprime(x, a);
        OK(residuum_is_probable_prime(session, &flag, LIMBS(x)));
        CHECK(equals(first, x) && flag);
    }
    OK(residuum_factorial(session, first, ROOM, bits / 8));
    mpz_fac_ui(x, bits / 8);
    CHECK(equals(first, x));
    int32_t symbol;
    OK(residuum_jacobi(session, &symbol, true, LIMBS(a), LIMBS(b)));
    mpz_neg(x, a);
    CHECK(symbol == mpz_jacobi(x, b));

    for (int base = 10; base <= 16; base += 6) {
        char *text, *expected = mpz_get_str(NULL, base, a);
        OK(residuum_to_text(session, &text, base, LIMBS(a)));
        CHECK(strcmp(text, expected) == 0);
        residuum_free(text);
        free(expected);
    }
    char *text = mpz_get_str(NULL, 10, x);
    bool is_negative;
    OK(residuum_from_text(session, first, ROOM, &is_negative, text));
    CHECK(equals(first, a) && is_negative);
    free(text);
    mpz_clears(a, b, e, x, y, NULL);
}

static void lists(void) {
    uint64_t limbs[] = {7, 0, 1, 10};
    residuum_number numbers[] = {{limbs, 1}, {limbs + 1, 2}, {limbs + 3, 1}};
    OK(residuum_product(session, first, 2, numbers, 3));
    CHECK(first[0] == 0 && first[1] == 70);
    OK(residuum_product_tree(session, first, 12, numbers, 3));
    CHECK(!memcmp(first, (uint64_t[]){7, 0, 1, 10, 0, 7, 0, 10, 0, 70, 0, 0}, 12 * 8));
    INVALID(residuum_product_tree(session, first, 11, numbers, 3), "levels needs 12 limbs");
    OK(residuum_remainders(session, first, 4, (uint64_t[]){5, 1}, 2, numbers, 3));
    CHECK(!memcmp(first, (uint64_t[]){0, 5, 0, 1}, 4 * 8));

    uint64_t a[] = {1, INT64_MIN}, b[] = {-3, 2};
    OK(residuum_poly_multiply(session, first, 2, a, 2, 1, b, 2, 1));
    CHECK(!memcmp(first, (uint64_t[]){-3, -1, (1ull << 63) + 2, 1, 0, -1}, 6 * 8));
    INVALID(residuum_poly_multiply(session, first, 1, a, 2, 1, b, 2, 1), "3 terms of 2 limbs");
    memcpy(first, (uint64_t[]){1, 2}, 2 * 8);
    OK(residuum_poly_multiply_mod(session, first, first, 2, first, 2, (uint64_t[]){3}, 1));
    CHECK(!memcmp(first, (uint64_t[]){1, 1, 1}, 3 * 8));
}

static void tests(void) {
    residuum_verdict verdict;
    OK(residuum_ll_chains(session, &verdict, 127, 1));
    CHECK(verdict.is_prime);
    OK(residuum_ll(session, &verdict, 11));
    CHECK(!verdict.is_prime && verdict.has_res64 && verdict.res64 == 1736 && !verdict.proof);
    OK(residuum_ll(session, &verdict, 2));
    CHECK(verdict.is_prime && !verdict.has_res64);
    uint64_t factor = 13367;
    OK(residuum_prp(session, &verdict, 41, &(residuum_number){&factor, 1}, 1, 0));
    CHECK(verdict.is_prime);

    OK(residuum_prp(session, &verdict, 1279, NULL, 0, 2));
    char *proof = verdict.proof;
    OK(residuum_verify(session, &verdict, proof));
    CHECK(verdict.exponent == 1279 && verdict.is_prime);
    FILE *file = fopen(proof, "r+b");
    CHECK(file && !fseek(file, -9, SEEK_END) && fputs("spoilt", file) >= 0 && !fclose(file));
    FAILS(residuum_verify(session, &verdict, proof), RESIDUUM_INVALID_PROOF, "M1279");
    residuum_free(proof);

    OK(residuum_prp(session, &verdict, 1063, NULL, 0, 2));
    proof = verdict.proof;
    OK(residuum_verify_cofactor(session, &verdict, proof, &(residuum_number){&(uint64_t){1485761479}, 1}, 1));
    CHECK(verdict.is_prime);
    residuum_free(proof);

    residuum_found smooth;
    OK(residuum_pm1(session, &smooth, 67, &(residuum_bounds){.b1 = 10000}));
    CHECK(!strcmp(smooth.factors, "193707721,761838257287") && smooth.b2 == 10000);
    residuum_free(smooth.factors);
    OK(residuum_pm1(session, &smooth, 3203, &(residuum_bounds){.b1 = 61, .b2 = 1500, .b2_start = 1200}));
    CHECK(!strcmp(smooth.factors, "") && smooth.b2 == 1500);
    residuum_free(smooth.factors);
    OK(residuum_ecm(session, &smooth, 2729, &(residuum_bounds){.b1 = 431}, 2, 955433894827));
    CHECK(!strcmp(smooth.factors, "209927680956001") && smooth.sigma == 955433894828);
    residuum_free(smooth.factors);

    uint64_t res64;
    double seconds;
    OK(residuum_probe(session, &res64, &seconds, 521, 3, true));
    CHECK(res64 == 37634);
    char *hash;
    OK(residuum_cert(session, &hash, 1009, (uint8_t[127]){3}, 127, 500));
    CHECK(strncmp(hash, "990b145557c1ba22", 16) == 0);
    residuum_free(hash);
}

static void ring(void) {
    residuum_ring *ring;
    uint64_t value[2] = {4};
    OK(residuum_ring_new(session, &ring, 127, 2));
    OK(residuum_ring_write(ring, 0, value, 2));
    OK(residuum_ring_lucas(ring, 0, 2));
    OK(residuum_ring_copy(ring, 1, 0));
    OK(residuum_ring_square(ring, 1, 1));
    OK(residuum_ring_multiply(ring, 0, 1));
    OK(residuum_ring_read(ring, 0, value, 2));
    CHECK(value[0] == 194 * 194 * 194 && value[1] == 0);
    residuum_ring_free(ring);

    residuum_ring_options options = {.batch = 2, .random_operands = true, .max_multiplier = 3};
    OK(residuum_ring_new_with(session, &ring, 127, 3, &options));
    OK(residuum_ring_write(ring, 0, (uint64_t[]){10}, 1));
    OK(residuum_ring_write(ring, 1, (uint64_t[]){4}, 1));
    OK(residuum_ring_write_member(ring, 1, 1, (uint64_t[]){7}, 1));
    residuum_ring_operation list[] = {
        {.kind = RESIDUUM_RING_TRANSFORM, .to = 1},
        {RESIDUUM_RING_MULTIPLY, 2, {0, -1, 1}, {.a = 1}, 3},
        {.kind = RESIDUUM_RING_MULTIPLY, .to = 2, .left = {.a = 2}, .right = {.a = 2}},
        {.kind = RESIDUUM_RING_SET, .to = 0, .left = {2, 1, 0}},
    };
    OK(residuum_ring_run(ring, list, 4));
    OK(residuum_ring_read(ring, 0, value, 2));
    CHECK(value[0] == 72 * 72 + 10 && value[1] == 0);
    OK(residuum_ring_read_member(ring, 0, 1, value, 2));
    CHECK(value[0] == 63 * 63 + 10 && value[1] == 0);
    residuum_ring_free(ring);

    OK(residuum_ring_new_form(session, &ring, 1, 6, 4, 1, 1, NULL));
    OK(residuum_ring_write(ring, 0, (uint64_t[]){6}, 1));
    OK(residuum_ring_square(ring, 0, 2));
    OK(residuum_ring_read(ring, 0, value, 2));
    CHECK(value[0] == 1296 && value[1] == 0);
    residuum_ring_free(ring);
    OK(residuum_ring_new_modulo(session, &ring, (uint64_t[]){1000003}, 1, 1, &options));
    OK(residuum_ring_write(ring, 0, (uint64_t[]){2000}, 1));
    OK(residuum_ring_lucas(ring, 0, 1));
    OK(residuum_ring_read_member(ring, 0, 1, value, 2));
    CHECK(value[0] == (2000 * 2000 - 2) % 1000003 && value[1] == 0);
    residuum_ring_free(ring);
}

static void searches(void) {
    residuum_u128 *factors, count;
    size_t found;
    residuum_search search = {.exponent = 43, .from_bits = 1, .to_bits = 25, .shares = 2};
    for (; search.share < 2; search.share++) {
        OK(residuum_factor(session, &factors, &found, &search));
        residuum_free(factors);
        OK(residuum_count_share(session, wide(10000000000), false, search.share, 2));
    }
    OK(residuum_merge_factors(session, &factors, &found, &search));
    CHECK(found == 3 && factors[0].low == 431 && factors[2].low == 2099863);
    residuum_free(factors);
    search = (residuum_search){.exponent = 43, .first_k = wide(6), .last_k = wide(113)};
    OK(residuum_factor(session, &factors, &found, &search));
    CHECK(found == 1 && factors[0].low == 9719);
    residuum_free(factors);

    OK(residuum_merge_count(session, &count, wide(10000000000), false));
    CHECK(count.low == 455052511 && count.high == 0);
    OK(residuum_count_primes(session, &count, wide(1000000000), true));
    CHECK(count.low == 50847534);
    OK(residuum_count_between(session, first, 100, 200));
    OK(residuum_nth_prime(session, second, 1000000));
    CHECK(first[0] == 21 && second[0] == 15485863);

    residuum_primes *primes;
    OK(residuum_primes_new(&primes, 1000, 1020));
    OK(residuum_primes_take(primes, first, 2, &found));
    CHECK(found == 2 && first[0] == 1009 && first[1] == 1013);
    OK(residuum_primes_take(primes, first, 2, &found));
    CHECK(found == 1 && first[0] == 1019);
    residuum_primes_free(primes);
}

static void transforms(void) {
    residuum_ntt_prime primes[2];
    size_t found;
    OK(residuum_ntt_primes(session, primes, 2, &found, 5, 4, false, false));
    CHECK(found == 2 && primes[0].q.low == 29 && primes[1].q.low == 17);

    residuum_ntt *ntts[2];
    residuum_resident *digits[2];
    for (int i = 0; i < 2; i++) {
        uint32_t q = primes[1 - i].q.low, a[4] = {9, 10}, b[4] = {11, 12, 13}, x[4] = {0, 1};
        residuum_ntt_options options = {.bits = 32, .modulus = wide(q), .length = 4};
        OK(residuum_ntt_new(session, &ntts[i], &options));
        residuum_ntt *ntt = ntts[i];
        residuum_u128 root;
        OK(residuum_ntt_root(ntt, &root));
        OK(residuum_ntt_forward(ntt, x, 4));
        CHECK(x[1] == root.low && x[2] == q - 1);
        OK(residuum_ntt_multiply(ntt, x, x, 4));
        OK(residuum_ntt_inverse(ntt, x, 4));
        CHECK(x[1] == 0 && x[2] == 1);

        residuum_resident *other;
        OK(residuum_resident_new(ntt, &digits[i], a, 4));
        OK(residuum_resident_new(ntt, &other, b, 4));
        if (i == 0) {
            OK(residuum_resident_convolve(ntt, digits[i], other));
        } else {
            OK(residuum_resident_forward(ntt, digits[i]));
            OK(residuum_resident_forward(ntt, other));
            OK(residuum_resident_multiply(ntt, digits[i], other));
            OK(residuum_resident_inverse(ntt, digits[i]));
        }
        residuum_resident_free(other);
        OK(residuum_ntt_convolve(ntt, a, b, 4));
        CHECK(a[0] == 99 % q && a[1] == 218 % q && a[2] == 237 % q && a[3] == 130 % q);
    }
    uint32_t low[4], high[4];
    OK(residuum_resident_lift(ntts[1], digits[1], digits[0]));
    OK(residuum_resident_download(digits[0], low, 4));
    OK(residuum_resident_download(digits[1], high, 4));
    CHECK(low[1] + 17 * high[1] == 218 && low[2] + 17 * high[2] == 237);
    for (int i = 0; i < 2; i++) {
        residuum_resident_free(digits[i]);
        residuum_ntt_free(ntts[i]);
    }
}

static void words(void) {
    uint64_t a = 0xfedcba9876543210, n = 0xffffffffffffffc5, x[1] = {a}, y[1] = {5};
    OK(residuum_words_divide(session, 64, x, y, 1, wide(n)));
    CHECK((__uint128_t)x[0] * n + y[0] == ((__uint128_t)5 << 64) + a && y[0] < n);
    x[0] = a;
    OK(residuum_words_mul_mod(session, 64, x, x, 1, wide(n)));
    CHECK(x[0] == (__uint128_t)a * a % n);
    uint32_t small[2] = {13, 4};
    OK(residuum_words_inverse_mod(session, 32, small, 2, wide(10)));
    CHECK(small[0] == 7 && small[1] == 0);
    __uint128_t base[1] = {2}, exponent[1] = {100};
    OK(residuum_words_pow_mod(session, 128, base, exponent, 1, (residuum_u128){UINT64_MAX, 1}));
    CHECK(base[0] == (uint64_t)1 << 35);
}

int main(void) {
    OK(residuum_open(&(residuum_options){.device = "cpu", .threads = 2}, &session));
    gmp_randstate_t random;
    gmp_randinit_default(random);
    for (unsigned bits = 1; bits < 120000; bits = 3 * bits + 1) integers(random, bits);
    gmp_randclear(random);

    char *text;
    OK(residuum_pi(session, &text, 10));
    CHECK(strcmp(text, "3.1415926535") == 0);
    residuum_free(text);
    OK(residuum_pi_hex(session, &text, 8));
    CHECK(strcmp(text, "3.243f6a88") == 0);
    residuum_free(text);
    OK(residuum_devices(&text));
    CHECK(strncmp(text, "cpu\t", 4) == 0 && strchr(residuum_version(), '.'));
    residuum_free(text);

    lists();
    tests();
    ring();
    searches();
    transforms();
    words();
    residuum_close(session);
}
