// Bad requests give a code and a message, and long work can be stopped.

#include "check.h"

static residuum_session *session;
static uint64_t a[4] = {1, 2, 3, 4}, out[8], zero[1];

static void options(void) {
    residuum_session *other = session;
    INVALID(residuum_open(&(residuum_options){.device = "gpu"}, &other), "names no device");
    CHECK(other == NULL);
    INVALID(residuum_open(&(residuum_options){.device = "cuda:99"}, &other), "no device cuda:99");
    INVALID(residuum_open(&(residuum_options){.engine = "steam"}, &other), "no engine");
    INVALID(residuum_open(&(residuum_options){.dir = "\xff"}, &other), "UTF-8");
    INVALID(residuum_open(&(residuum_options){.threads = SIZE_MAX}, &other), "threads");
}

static void null_pointers(void) {
    residuum_verdict verdict;
    residuum_u128 *factors;
    size_t count;
    INVALID(residuum_open(NULL, NULL), "NULL");
    INVALID(residuum_ll(NULL, &verdict, 127), "session is NULL");
    INVALID(residuum_ll(session, NULL, 127), "verdict is NULL");
    INVALID(residuum_prp(session, &verdict, 11, NULL, 1, 0), "factors is NULL");
    INVALID(residuum_prp(session, &verdict, 11, &(residuum_number){NULL, 1}, 1, 0), "NULL");
    INVALID(residuum_verify(session, &verdict, NULL), "path is NULL");
    INVALID(residuum_factor(session, &factors, &count, NULL), "search is NULL");
    INVALID(residuum_multiply(session, NULL, 8, a, 4, a, 4), "product is NULL");
    INVALID(residuum_multiply(session, out, 8, a, 4, NULL, 4), "b is NULL");
    INVALID(residuum_from_text(session, out, 8, &(bool){false}, NULL), "digits is NULL");
    INVALID(residuum_ring_square(NULL, 0, 1), "ring is NULL");
    INVALID(residuum_ntt_forward(NULL, a, 4), "ntt is NULL");
    INVALID(residuum_resident_download(NULL, a, 4), "resident is NULL");
    INVALID(residuum_primes_take(NULL, out, 8, &count), "primes is NULL");
    INVALID(residuum_words_pow_mod(session, 64, out, NULL, 1, wide(7)), "NULL");
    OK(residuum_multiply(session, NULL, 0, NULL, 0, NULL, 0));
    residuum_close(NULL);
    residuum_ring_free(NULL);
    residuum_free(NULL);
}

static void lengths_and_values(void) {
    INVALID(residuum_multiply(session, out, 7, a, 4, a, 4), "8 limbs");
    INVALID(residuum_div_rem(session, out, 4, out + 4, 1, a, 4, zero, 1), "zero");
    INVALID(residuum_div_rem(session, out, 4, out + 3, 1, a, 4, a + 2, 1), "overlap");
    INVALID(residuum_div_rem(session, out, 4, out + 4, 0, a, 4, a + 2, 1), "remainder needs 1");
    CHECK(out[0] == 0);
    INVALID(residuum_jacobi(session, &(int32_t){0}, false, a, 4, a + 1, 1), "odd");
    INVALID(residuum_to_text(session, &(char *){NULL}, 7, a, 4), "base");
    INVALID(residuum_from_text(session, out, 8, &(bool){false}, "12x"), "column 3");
    INVALID(residuum_words_inverse_mod(session, 48, out, 1, wide(7)), "32, 64 or 128");
    INVALID(residuum_words_inverse_mod(session, 64, (char *)out + 1, 1, wide(7)), "aligned");
    INVALID(residuum_words_inverse_mod(session, 64, out, 1, wide(0)), "zero");
    INVALID(residuum_words_inverse_mod(session, 32, out, 1, wide(1ull << 32)), "does not fit");

    residuum_ntt *ntt;
    residuum_resident *resident;
    residuum_ntt_options plan = {.bits = 64, .modulus = wide(15), .length = 2};
    INVALID(residuum_ntt_new(session, &ntt, &plan), "not an odd prime");
    plan.modulus = wide(3);
    OK(residuum_ntt_new(session, &ntt, &plan));
    INVALID(residuum_ntt_forward(ntt, a, 1), "whole number");
    INVALID(residuum_ntt_forward(ntt, a, 4), "index 2");
    FAILS(residuum_ntt_forward(ntt, a, SIZE_MAX), RESIDUUM_TOO_LARGE, "memory");
    OK(residuum_resident_new(ntt, &resident, a, 2));
    INVALID(residuum_resident_multiply(ntt, resident, resident), "in use");
    INVALID(residuum_resident_download(resident, out, 4), "as many");
    residuum_resident_free(resident);
    residuum_ntt_free(ntt);
}

static void oversized_requests(void) {
    residuum_ring *ring;
    residuum_u128 count;
    FAILS(residuum_multiply(session, out, 8, a, SIZE_MAX, a, 1), RESIDUUM_TOO_LARGE, "memory");
    FAILS(residuum_gcd(session, out, 8, a, 1ull << 50, a, 1), RESIDUUM_TOO_LARGE, "memory");
    FAILS(residuum_pi(session, &(char *){NULL}, UINT64_MAX), RESIDUUM_TOO_LARGE, "memory");
    FAILS(residuum_ring_new(session, &ring, 1000000007, 60000), RESIDUUM_TOO_LARGE, "memory");
    INVALID(residuum_ring_new(session, &ring, 127, SIZE_MAX), "registers");
    INVALID(residuum_ring_new_form(session, &ring, 1, 3, 9, 1, 1, NULL), "odd");
    INVALID(residuum_ring_new_form(session, &ring, 3, 2, UINT64_MAX, 1, 1, NULL), "at most");
    INVALID(residuum_ring_new_modulo(session, &ring, NULL, 0, 1, NULL), "at least 3");
    INVALID(residuum_ll(session, &(residuum_verdict){0}, UINT64_MAX), "exponent");
    INVALID(residuum_count_primes(session, &count, (residuum_u128){0, UINT64_MAX}, false), "limit");
    INVALID(residuum_nth_prime(session, out, UINT64_MAX), "out of range");
}

struct follower {
    residuum_session *session;
    int resumed;
};

static bool progress(void *user, double fraction, double seconds_left) {
    struct follower *follower = user;
    CHECK(fraction >= 0 && fraction <= 1 && seconds_left >= -1);
    if (follower->session) INVALID(residuum_nth_prime(follower->session, out, 1), "in use");
    return fraction == 0;
}

static void message(void *user, const char *line, bool is_warning) {
    ((struct follower *)user)->resumed += !is_warning && strstr(line, "resuming");
}

static void stopping(void) {
    struct follower follower = {0};
    residuum_options options = {.progress = progress, .message = message, .user = &follower};
    OK(residuum_open(&options, &follower.session));
    residuum_verdict verdict;
    for (int run = 0; run < 2; run++) {
        FAILS(residuum_ll(follower.session, &verdict, 756839), RESIDUUM_STOPPED, "stopped");
        CHECK(follower.resumed == run);
    }

    residuum_ring *ring;
    OK(residuum_ring_new(follower.session, &ring, 127, 1));
    residuum_close(follower.session);
    follower.session = NULL;
    OK(residuum_ring_write(ring, 0, a + 2, 1));
    FAILS(residuum_ring_square(ring, 0, UINT64_MAX), RESIDUUM_STOPPED, "stopped");
    OK(residuum_ring_read(ring, 0, out, 1));
    CHECK(out[0] == 3);
    INVALID(residuum_ring_copy(ring, 0, 1), "no register 1");
    INVALID(residuum_ring_read_member(ring, 0, 1, out, 1), "no member 1");
    residuum_ring_operation list[] = {{.kind = RESIDUUM_RING_MULTIPLY}, {.kind = 0}};
    INVALID(residuum_ring_run(ring, list, 2), "kind 0");
    list[1] = (residuum_ring_operation){.kind = RESIDUUM_RING_SET, .left = {0, 2, 0}};
    INVALID(residuum_ring_run(ring, list, 2), "sign");
    list[1].left = (residuum_ring_operand){0, 1, 5};
    INVALID(residuum_ring_run(ring, list, 2), "no register 5");
    INVALID(residuum_ring_run(ring, NULL, 1), "operations is NULL");
    OK(residuum_ring_read(ring, 0, out, 1));
    CHECK(out[0] == 3);
    residuum_ring_free(ring);
}

int main(void) {
    OK(residuum_open(NULL, &session));
    options();
    null_pointers();
    lengths_and_values();
    oversized_requests();
    stopping();
    residuum_close(session);
}
