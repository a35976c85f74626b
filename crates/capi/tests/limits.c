// Under a limit on the address space, a call that has no room is refused with the size it needs.

#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

#define REFUSED(call) FAILS(call, RESIDUUM_TOO_LARGE, "MiB of memory")

enum { LIMBS = 1 << 22 };
static uint64_t a[LIMBS], out[2 * LIMBS];

int main(void) {
    residuum_session *session;
    OK(residuum_open(&(residuum_options){.device = "cpu"}, &session));
    memset(a, 0xff, sizeof a);

    unsigned long pages;
    FILE *statm = fopen("/proc/self/statm", "r");
    CHECK(statm && fscanf(statm, "%lu", &pages) == 1);
    rlim_t limit = pages * sysconf(_SC_PAGESIZE) + (24 << 20);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);

    REFUSED(residuum_multiply(session, out, 2 * LIMBS, a, LIMBS, a, LIMBS));
    REFUSED(residuum_sqrt_rem(session, out, LIMBS, out + LIMBS, LIMBS, a, LIMBS));
    REFUSED(residuum_to_text(session, &(char *){NULL}, 16, a, LIMBS));
    REFUSED(residuum_pi(session, &(char *){NULL}, 10000000));
    OK(residuum_multiply(session, out, 2, a, 1, a, 1));
    CHECK(out[0] == 1 && out[1] == UINT64_MAX - 1);
    residuum_close(session);
}
