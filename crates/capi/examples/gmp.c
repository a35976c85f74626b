// Tests a Mersenne number, and multiplies two of GMP's integers with no conversion.
//
//     cc gmp.c $(pkg-config --cflags --libs residuum gmp)

#include <gmp.h>
#include <residuum.h>
#include <stdio.h>
#include <stdlib.h>

static void check(residuum_status status) {
    if (status != RESIDUUM_OK) {
        fprintf(stderr, "error: %s\n", residuum_error());
        exit(1);
    }
}

// The product must be another variable than the operands, because making room in it may move them.
static void multiply(residuum_session *session, mpz_t product, const mpz_t a, const mpz_t b) {
    mp_size_t limbs = mpz_size(a) + mpz_size(b) + 1;
    check(residuum_multiply(session, mpz_limbs_write(product, limbs), limbs,
                            mpz_limbs_read(a), mpz_size(a), mpz_limbs_read(b), mpz_size(b)));
    mpz_limbs_finish(product, mpz_sgn(a) * mpz_sgn(b) < 0 ? -limbs : limbs);
}

int main(void) {
    residuum_session *session;
    check(residuum_open(NULL, &session));

    residuum_verdict verdict;
    check(residuum_ll(session, &verdict, 4423));
    printf("M4423 is %s\n", verdict.is_prime ? "prime" : "composite");

    mpz_t a, b, ours, theirs;
    mpz_inits(a, b, ours, theirs, NULL);
    mpz_ui_pow_ui(a, 3, 1000000);
    mpz_fac_ui(b, 100000);
    mpz_neg(b, b);
    multiply(session, ours, a, b);
    mpz_mul(theirs, a, b);
    bool agrees = mpz_cmp(ours, theirs) == 0;
    printf("a product of %zu bits %s GMP's\n", mpz_sizeinbase(ours, 2), agrees ? "equals" : "is not");

    mpz_clears(a, b, ours, theirs, NULL);
    residuum_close(session);
    return verdict.is_prime && agrees ? 0 : 1;
}
