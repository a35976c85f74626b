// The test of any number, against GMP.

#include <gmp.h>

#include "check.h"

int main(void) {
    residuum_session *session;
    residuum_number_verdict verdict;
    OK(residuum_open(NULL, &session));

    OK(residuum_test(session, &verdict, "3*2^534 + 1", NULL));
    CHECK(verdict.is_prime && verdict.is_proved && verdict.res64 == 1 && verdict.divisor == 0);
    CHECK(strcmp(verdict.evidence, "proth") == 0);

    mpz_t number, power, base;
    mpz_inits(number, power, NULL);
    mpz_init_set_ui(base, 2);
    mpz_ui_pow_ui(number, 7, 300);
    mpz_add_ui(number, number, 4);
    mpz_sub_ui(power, number, 1);
    mpz_powm(power, base, power, number);
    OK(residuum_test_limbs(session, &verdict, mpz_limbs_read(number), mpz_size(number), "genefer"));
    CHECK(!verdict.is_prime && verdict.divisor == 5);
    CHECK(verdict.has_res64 && verdict.res64 == mpz_getlimbn(power, 0));
    mpz_clears(number, power, base, NULL);

    INVALID(residuum_test(session, &verdict, "(2^10+1)/3", NULL), "not whole");
    INVALID(residuum_test(session, &verdict, NULL, NULL), "NULL");
    INVALID(residuum_test(session, &verdict, "7", "mine"), "no residue");
    residuum_close(session);
    return 0;
}
