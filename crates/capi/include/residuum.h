// Residuum: Mersenne tests, huge integers, transforms and primes, on GPUs and CPUs.
// Made by cbindgen from crates/capi/src; do not edit. Licence: MIT OR Apache-2.0.
//
// - A function that can fail returns a residuum_status, and residuum_error() then says why.
// - A pointer is NULL or valid for what its type and its length say. NULL is an error, except for an
//   empty array and where a comment allows it.
// - An integer is an array of 64-bit limbs from the lowest, as GMP's is. Operands may have zeros on
//   top, and results are filled with them. A result may overlap an operand.
// - A session or a ring serves one call at a time, and refuses a second. Threads may share a
//   transform. Each outlives the session that made it. Nothing may be freed while it is in use.
// - Text is UTF-8. Whatever text or array a function allocates is for residuum_free().

#ifndef RESIDUUM_H
#define RESIDUUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// As a proof's power: the one that suits the exponent and the free disk.
#define RESIDUUM_PROOF_AUTO -1

// to = multiplier * left * right.
#define RESIDUUM_RING_MULTIPLY 1

// to = left.
#define RESIDUUM_RING_SET 2

// Keeps the transform of register `to` until it next changes, which speeds up its products.
#define RESIDUUM_RING_TRANSFORM 3

// How a call ended.
typedef enum {
    // It is done.
    RESIDUUM_OK = 0,
    // A device, the disk or the system failed.
    RESIDUUM_FAILED = 1,
    // The request is at fault, so repeating it cannot help.
    RESIDUUM_INVALID = 2,
    // The request needs more memory than the host or the device has.
    RESIDUUM_TOO_LARGE = 3,
    // The progress function stopped it. A test, search or count was saved, and the same call goes on.
    RESIDUUM_STOPPED = 4,
    // A proof does not hold.
    RESIDUUM_INVALID_PROOF = 5,
    // The library has a bug. The session or ring refuses all further work.
    RESIDUUM_BUG = 6,
} residuum_status;

// A planned transform. It works in place on `count` values below q: any whole number of transforms,
// end to end.
typedef struct residuum_ntt residuum_ntt;

// The primes in a range, sieved on the calling thread as they are asked for.
typedef struct residuum_primes residuum_primes;

// Values that stay on a transform's device from one call to the next. They serve one call at a
// time, as one of its operands.
typedef struct residuum_resident residuum_resident;

// Arithmetic modulo 2^p - 1 or any other odd number, on registers that stay on the device. By
// default it is right for any operands.
typedef struct residuum_ring residuum_ring;

// Devices and settings. It keeps threads and plans between calls, so reuse one.
typedef struct residuum_session residuum_session;

// A number of up to 128 bits. An array of them, of `bits` 128, must be aligned to 16 bytes.
typedef struct {
    uint64_t low;
    uint64_t high;
} residuum_u128;

// What a transform is. Zero in the last four fields gives their defaults.
typedef struct {
    // Of each value: 32, 64, or 128 for a prime below 2^96.
    uint32_t bits;
    // An odd prime q.
    residuum_u128 modulus;
    // A power of two times an odd number up to 15. It divides q - 1, and so does twice it if
    // negacyclic.
    size_t length;
    // Products are modulo x^length + 1, not x^length - 1.
    bool negacyclic;
    // Frequencies are in bit-reversed order, which saves a pass.
    bool bit_reversed;
    // Multiply on 24-bit limbs.
    bool limbs24;
    // The root of unity, to match another library's.
    residuum_u128 root;
} residuum_ntt_options;

// A prime that suits a length.
typedef struct {
    residuum_u128 q;
    // A root of unity of that order; for q = -1 modulo the length, z + 1/z for such a root z.
    residuum_u128 root;
    // A root of 2 of that order, or 0 if there is none.
    residuum_u128 root_of_two;
} residuum_ntt_prime;

// What the test of any number says of it.
typedef struct {
    // Prime, or a probable prime if that is not proved.
    bool is_prime;
    bool is_proved;
    // False for a long number with a small divisor, which needs no test.
    bool has_res64;
    // The low bits of 3^(N - 1) mod N, or of the residue that was asked for.
    uint64_t res64;
    // A small prime that divides the number, or 0.
    uint64_t divisor;
    // What settled it, as text: "divisor", "fermat", "proth", "n+1" and so on.
    char evidence[32];
} residuum_number_verdict;

// An integer in a list.
typedef struct {
    const uint64_t *limbs;
    size_t count;
} residuum_number;

// What a test or a proof says of 2^p - 1, or of its cofactor.
typedef struct {
    uint64_t exponent;
    // Prime, or after PRP a probable prime.
    bool is_prime;
    // False if p is 2 or composite, which needs no test.
    bool has_res64;
    // The low bits of the last residue.
    uint64_t res64;
    // The allocated path of the proof that was written, or NULL.
    char *proof;
} residuum_verdict;

// How a ring is planned. Zero in any field gives its default.
typedef struct {
    // The independent residues in each register, up to 65536.
    size_t batch;
    // Promises that operands look random, which makes products up to twice as fast.
    bool random_operands;
    // Leaves room for a sum in both factors of a product. One that finds no room is only slower.
    bool sums;
    // The greatest multiplier to leave room for. One that finds no room costs a further product.
    uint8_t max_multiplier;
} residuum_ring_options;

// Register a, plus `sign` times register b. The sign is 1, -1 or 0.
typedef struct {
    size_t a;
    int32_t sign;
    size_t b;
} residuum_ring_operand;

// One step of a list. Its kind says which of the other fields it reads.
typedef struct {
    // RESIDUUM_RING_MULTIPLY, RESIDUUM_RING_SET or RESIDUUM_RING_TRANSFORM.
    uint32_t kind;
    size_t to;
    residuum_ring_operand left;
    residuum_ring_operand right;
    // Zero stands for 1.
    uint32_t multiplier;
} residuum_ring_operation;

// The divisors q = 2kp + 1 of 2^p - 1 to look for.
typedef struct {
    // A prime below 2^34.
    uint64_t exponent;
    // The divisors with 2^from_bits < q < 2^to_bits, up to 96 bits.
    uint32_t from_bits;
    uint32_t to_bits;
    // Or, if both of those are 0, those with first_k <= k <= last_k.
    residuum_u128 first_k;
    residuum_u128 last_k;
    // Unless both are 0, only this share, from 0, of so many. It is kept in the session's folder.
    uint32_t share;
    uint32_t shares;
} residuum_search;

// How a session works. Zero or NULL in any field gives its default.
typedef struct {
    // As for `--device`: auto, cpu, cuda:N, opencl:N, a list with commas, or all.
    const char *device;
    // The engine of tests and rings: fft, ntt, hybrid, hybrid32, hybrid32-wide, hybrid32-narrow or fft-ds.
    const char *engine;
    // Where long tests, searches and counts keep their state. By default, residuum-work.
    const char *dir;
    // Threads for the CPU. By default, all that the process may use.
    size_t threads;
    // The most bytes that products of integers take on a GPU.
    uint64_t device_memory;
    // The seconds between checkpoints. By default, 600.
    uint64_t save_every;
    // Called up to ten times a second on the calling thread, with the part that is done, from 0 to 1,
    // and the seconds left or -1. False stops the work.
    bool (*progress)(void *user, double fraction, double seconds_left);
    // Called with each line for a log.
    void (*message)(void *user, const char *line, bool is_warning);
    // Passed to those two, for as long as the session or a ring of it lasts.
    void *user;
} residuum_options;

// What P-1 or ECM found.
typedef struct {
    // The new prime factors, ascending, as allocated decimal text with commas between. It may be empty.
    char *factors;
    // The bounds that were wholly covered.
    uint64_t b1;
    uint64_t b2;
    // The curves that were tried, or the number of the one that found a factor, and then its sigma.
    uint64_t curves;
    uint64_t sigma;
    // The chance that P-1 had with these bounds.
    double probability;
} residuum_found;

// The bounds and limits of P-1 or ECM. A zero takes the default.
typedef struct {
    // P-1 can choose both bounds. ECM needs `b1`, and its `b2` is 100 times that by default.
    uint64_t b1;
    uint64_t b2;
    // Known factors, which are not reported again.
    const residuum_number *factors;
    size_t factor_count;
    // The most bytes for stage 2 and for a batch of curves.
    uint64_t memory;
    // For choosing P-1's bounds: how far trial factoring has gone, and the tests that a factor saves.
    double bits_done;
    double tests_saved;
    // Whether P-1 keeps its finished stage 1 in the session's folder, for later runs to extend.
    bool keep_stage1;
    // Where stage 2 begins, if an earlier run has covered the primes up to there.
    uint64_t b2_start;
} residuum_bounds;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// product = a * b. It needs a_limbs + b_limbs. The same array as both operands is squared, which is
// faster.
residuum_status residuum_multiply(const residuum_session *session,
                                  uint64_t *product,
                                  size_t product_limbs,
                                  const uint64_t *a,
                                  size_t a_limbs,
                                  const uint64_t *b,
                                  size_t b_limbs);

// The quotient of a by b, rounded down, and the remainder. a_limbs and b_limbs always hold them.
residuum_status residuum_div_rem(const residuum_session *session,
                                 uint64_t *quotient,
                                 size_t quotient_limbs,
                                 uint64_t *remainder,
                                 size_t remainder_limbs,
                                 const uint64_t *a,
                                 size_t a_limbs,
                                 const uint64_t *b,
                                 size_t b_limbs);

// The square root of a, rounded down, and what a has more than its square. a_limbs / 2 + 1 and
// a_limbs / 2 + 2 always hold them.
residuum_status residuum_sqrt_rem(const residuum_session *session,
                                  uint64_t *root,
                                  size_t root_limbs,
                                  uint64_t *remainder,
                                  size_t remainder_limbs,
                                  const uint64_t *a,
                                  size_t a_limbs);

// power = base^exponent mod modulus. Its time shows the exponent's bits, so it is not for secrets.
residuum_status residuum_pow_mod(const residuum_session *session,
                                 uint64_t *power,
                                 size_t power_limbs,
                                 const uint64_t *base,
                                 size_t base_limbs,
                                 const uint64_t *exponent,
                                 size_t exponent_limbs,
                                 const uint64_t *modulus,
                                 size_t modulus_limbs);

// The greatest common divisor of a and b.
residuum_status residuum_gcd(const residuum_session *session,
                             uint64_t *gcd,
                             size_t gcd_limbs,
                             const uint64_t *a,
                             size_t a_limbs,
                             const uint64_t *b,
                             size_t b_limbs);

// The Jacobi symbol (a | n), or (-a | n) if `is_negative`, for an odd n.
residuum_status residuum_jacobi(const residuum_session *session,
                                int32_t *symbol,
                                bool is_negative,
                                const uint64_t *a,
                                size_t a_limbs,
                                const uint64_t *n,
                                size_t n_limbs);

// Allocates the digits of a in `base` 10 or 16.
residuum_status residuum_to_text(const residuum_session *session,
                                 char **text,
                                 uint32_t base,
                                 const uint64_t *a,
                                 size_t a_limbs);

// Reads decimal, or hex after 0x, with any sign, line breaks and grouping. strlen(digits) / 16 + 1
// limbs always hold it.
residuum_status residuum_from_text(const residuum_session *session,
                                   uint64_t *a,
                                   size_t a_limbs,
                                   bool *is_negative,
                                   const char *digits);

// Allocates "3." and the first `decimals` of pi, cut and not rounded.
residuum_status residuum_pi(const residuum_session *session, char **text, uint64_t decimals);

// Allocates "3." and the first `digits` of pi in hex, cut and not rounded.
residuum_status residuum_pi_hex(const residuum_session *session, char **text, uint64_t digits);

// Frees a text or an array that the library allocated. It takes NULL.
void residuum_free(void *memory);

// Plans a transform on the session's device: the CPU, unless another was named.
residuum_status residuum_ntt_new(const residuum_session *session,
                                 residuum_ntt **ntt,
                                 const residuum_ntt_options *options);

// Frees a transform. It takes NULL.
void residuum_ntt_free(residuum_ntt *ntt);

// A transform's root of unity, whose order is the length, or twice that if negacyclic.
residuum_status residuum_ntt_root(const residuum_ntt *ntt, residuum_u128 *root);

// Takes each polynomial's coefficients to its values at the roots.
residuum_status residuum_ntt_forward(const residuum_ntt *ntt, void *values, size_t count);

// Undoes `residuum_ntt_forward`, the division by the length included.
residuum_status residuum_ntt_inverse(const residuum_ntt *ntt, void *values, size_t count);

// Multiplies each polynomial by the same one of `other`.
residuum_status residuum_ntt_convolve(const residuum_ntt *ntt,
                                      void *values,
                                      const void *other,
                                      size_t count);

// Multiplies each value by the same one of `other`.
residuum_status residuum_ntt_multiply(const residuum_ntt *ntt,
                                      void *values,
                                      const void *other,
                                      size_t count);

// Finds the largest primes below 2^bits that are 1 modulo `length`, or -1 if `minus_one`. It gives
// `count` of them: `capacity`, or all if there are fewer.
residuum_status residuum_ntt_primes(const residuum_session *session,
                                    residuum_ntt_prime *primes,
                                    size_t capacity,
                                    size_t *count,
                                    uint32_t bits,
                                    uint64_t length,
                                    bool minus_one,
                                    bool needs_root_of_two);

// Tests the number of an expression such as "3*2^20909+1", and proves it prime if its form allows.
// `residue` is NULL, or as `--residue` on the command line.
residuum_status residuum_test(const residuum_session *session,
                              residuum_number_verdict *verdict,
                              const char *expression,
                              const char *residue);

// As residuum_test(), for a number in limbs. Of forms it sees only k*2^n + 1 and k*2^n - 1.
residuum_status residuum_test_limbs(const residuum_session *session,
                                    residuum_number_verdict *verdict,
                                    const uint64_t *number,
                                    size_t count,
                                    const char *residue);

// power = base^-exponent mod modulus: a power of the inverse. It is invalid if there is none.
residuum_status residuum_pow_mod_negative(const residuum_session *session,
                                          uint64_t *power,
                                          size_t power_limbs,
                                          const uint64_t *base,
                                          size_t base_limbs,
                                          const uint64_t *exponent,
                                          size_t exponent_limbs,
                                          const uint64_t *modulus,
                                          size_t modulus_limbs);

// inverse = 1 / a mod modulus. It is invalid if there is none.
residuum_status residuum_inverse_mod(const residuum_session *session,
                                     uint64_t *inverse,
                                     size_t inverse_limbs,
                                     const uint64_t *a,
                                     size_t a_limbs,
                                     const uint64_t *modulus,
                                     size_t modulus_limbs);

// The gcd, and the sizes of the least s and t with gcd = s * a - t * b, or gcd = t * b - s * a if
// `s_is_negative`. The longer operand's limbs always hold each.
residuum_status residuum_extended_gcd(const residuum_session *session,
                                      uint64_t *gcd,
                                      size_t gcd_limbs,
                                      uint64_t *s,
                                      size_t s_limbs,
                                      uint64_t *t,
                                      size_t t_limbs,
                                      bool *s_is_negative,
                                      const uint64_t *a,
                                      size_t a_limbs,
                                      const uint64_t *b,
                                      size_t b_limbs);

// Whether n passes the Baillie-PSW test. No composite below 2^64 does, and none is known.
residuum_status residuum_is_probable_prime(const residuum_session *session,
                                           bool *passes,
                                           const uint64_t *n,
                                           size_t n_limbs);

// The least probable prime above n. n_limbs + 1 always hold it.
residuum_status residuum_next_prime(const residuum_session *session,
                                    uint64_t *prime,
                                    size_t prime_limbs,
                                    const uint64_t *n,
                                    size_t n_limbs);

// n!. n times the bits of n, over 64, plus 1 limbs always hold it.
residuum_status residuum_factorial(const residuum_session *session,
                                   uint64_t *factorial,
                                   size_t factorial_limbs,
                                   uint64_t n);

// The product of all the factors. Their limbs together always hold it, or 1 limb if there are none.
residuum_status residuum_product(const residuum_session *session,
                                 uint64_t *product,
                                 size_t product_limbs,
                                 const residuum_number *factors,
                                 size_t count);

// Writes the levels of a product tree end to end, from the leaves to the root: 1 + ceil(log2(count))
// of them. Node i of level h is the product of the leaves from i * 2^h on, up to 2^h of them, in as
// many limbs as they have. So each level has as many limbs as all the leaves.
residuum_status residuum_product_tree(const residuum_session *session,
                                      uint64_t *levels,
                                      size_t levels_limbs,
                                      const residuum_number *leaves,
                                      size_t count);

// Writes x modulo each of the moduli end to end, each in as many limbs as its modulus has.
residuum_status residuum_remainders(const residuum_session *session,
                                    uint64_t *remainders,
                                    size_t remainders_limbs,
                                    const uint64_t *x,
                                    size_t x_limbs,
                                    const residuum_number *moduli,
                                    size_t count);

// product = a * b, for polynomials over the integers. Coefficients run from the constant term up, each
// in its array's width of limbs, in two's complement: an array of int64_t has the width 1.
//
// The product has a_terms + b_terms - 1 terms, or none if either has none. A width of
// a_width + b_width + 1 always holds them, and a smaller one does if the operands' sizes allow.
residuum_status residuum_poly_multiply(const residuum_session *session,
                                       uint64_t *product,
                                       size_t product_width,
                                       const uint64_t *a,
                                       size_t a_terms,
                                       size_t a_width,
                                       const uint64_t *b,
                                       size_t b_terms,
                                       size_t b_width);

// product = a * b, for polynomials modulo any number but 0, with terms as for `residuum_poly_multiply`.
// The modulus and every coefficient have `width` limbs, and no sign. Operands need not be reduced.
residuum_status residuum_poly_multiply_mod(const residuum_session *session,
                                           uint64_t *product,
                                           const uint64_t *a,
                                           size_t a_terms,
                                           const uint64_t *b,
                                           size_t b_terms,
                                           const uint64_t *modulus,
                                           size_t width);

// Proves 2^exponent - 1 prime or composite by the Lucas-Lehmer test, with two chains.
residuum_status residuum_ll(const residuum_session *session,
                            residuum_verdict *verdict,
                            uint64_t exponent);

// The Lucas-Lehmer test with 1 or 2 chains. One takes half the time, and misses half of all hardware errors.
residuum_status residuum_ll_chains(const residuum_session *session,
                                   residuum_verdict *verdict,
                                   uint64_t exponent,
                                   uint32_t chains);

// The probable-prime test of 2^exponent - 1, divided by any known factors. A `proof_power` other
// than 0 writes a proof to the folder `proof` under the session's.
residuum_status residuum_prp(const residuum_session *session,
                             residuum_verdict *verdict,
                             uint64_t exponent,
                             const residuum_number *factors,
                             size_t factor_count,
                             int32_t proof_power);

// What the proof in a file establishes, or RESIDUUM_INVALID_PROOF.
residuum_status residuum_verify(const residuum_session *session,
                                residuum_verdict *verdict,
                                const char *path);

// What the proof in a file establishes of the cofactor that further known factors leave.
residuum_status residuum_verify_cofactor(const residuum_session *session,
                                         residuum_verdict *verdict,
                                         const char *path,
                                         const residuum_number *factors,
                                         size_t factor_count);

// Runs the first iterations of LL or of PRP, and gives their residue and the time of each.
residuum_status residuum_probe(const residuum_session *session,
                               uint64_t *res64,
                               double *seconds,
                               uint64_t exponent,
                               uint64_t iterations,
                               bool is_ll);

// Runs a Cert job from the bytes of its .cert file, and allocates the hash that PrimeNet wants.
residuum_status residuum_cert(const residuum_session *session,
                              char **hash,
                              uint64_t exponent,
                              const uint8_t *start,
                              size_t start_bytes,
                              uint64_t squarings);

// Copies `count` values to the transform's device.
residuum_status residuum_resident_new(const residuum_ntt *ntt,
                                      residuum_resident **resident,
                                      const void *values,
                                      size_t count);

// Frees resident values. It takes NULL.
void residuum_resident_free(residuum_resident *resident);

// Waits for the work on resident values, and copies all `count` back.
residuum_status residuum_resident_download(const residuum_resident *resident,
                                           void *values,
                                           size_t count);

// `residuum_ntt_forward` on the device.
residuum_status residuum_resident_forward(const residuum_ntt *ntt, const residuum_resident *values);

// `residuum_ntt_inverse` on the device.
residuum_status residuum_resident_inverse(const residuum_ntt *ntt, const residuum_resident *values);

// `residuum_ntt_convolve` on the device.
residuum_status residuum_resident_convolve(const residuum_ntt *ntt,
                                           const residuum_resident *values,
                                           const residuum_resident *other);

// `residuum_ntt_multiply` on the device.
residuum_status residuum_resident_multiply(const residuum_ntt *ntt,
                                           const residuum_resident *values,
                                           const residuum_resident *other);

// One step of Garner's method: from each value subtracts the same one of `digits`, which are kept
// modulo a smaller prime p, and divides by p.
residuum_status residuum_resident_lift(const residuum_ntt *ntt,
                                       const residuum_resident *values,
                                       const residuum_resident *digits);

// Makes a ring modulo 2^exponent - 1, whose `registers` are numbered from 0 and hold zero.
residuum_status residuum_ring_new(const residuum_session *session,
                                  residuum_ring **ring,
                                  uint64_t exponent,
                                  size_t registers);

// Makes a ring as residuum_ring_new() does, with options.
residuum_status residuum_ring_new_with(const residuum_session *session,
                                       residuum_ring **ring,
                                       uint64_t exponent,
                                       size_t registers,
                                       const residuum_ring_options *options);

// Makes a ring modulo any odd number from 3 up. The options may be NULL.
residuum_status residuum_ring_new_modulo(const residuum_session *session,
                                         residuum_ring **ring,
                                         const uint64_t *modulus,
                                         size_t limbs,
                                         size_t registers,
                                         const residuum_ring_options *options);

// Makes a ring modulo k * b^n + c, which must be odd. If b is no power of two, it is faster than
// one from residuum_ring_new_modulo(). The options may be NULL.
residuum_status residuum_ring_new_form(const residuum_session *session,
                                       residuum_ring **ring,
                                       uint64_t k,
                                       uint64_t b,
                                       uint64_t n,
                                       int64_t c,
                                       size_t registers,
                                       const residuum_ring_options *options);

// Frees a ring. It takes NULL.
void residuum_ring_free(residuum_ring *ring);

// Sets register x to a value of any size, reduced, in every member of the batch.
residuum_status residuum_ring_write(const residuum_ring *ring,
                                    size_t x,
                                    const uint64_t *value,
                                    size_t limbs);

// The value of register x, below the modulus, in the first member of the batch.
residuum_status residuum_ring_read(const residuum_ring *ring,
                                   size_t x,
                                   uint64_t *value,
                                   size_t limbs);

// Sets register x in one member of the batch.
residuum_status residuum_ring_write_member(const residuum_ring *ring,
                                           size_t x,
                                           size_t member,
                                           const uint64_t *value,
                                           size_t limbs);

// The value of register x in one member of the batch.
residuum_status residuum_ring_read_member(const residuum_ring *ring,
                                          size_t x,
                                          size_t member,
                                          uint64_t *value,
                                          size_t limbs);

// Does the operations in order. An invalid list changes nothing. If it is stopped or fails, the
// registers are as they were after some first part of it.
residuum_status residuum_ring_run(const residuum_ring *ring,
                                  const residuum_ring_operation *operations,
                                  size_t count);

// Sets register `to` to the value of register `from`.
residuum_status residuum_ring_copy(const residuum_ring *ring, size_t to, size_t from);

// Multiplies register x by register `by`.
residuum_status residuum_ring_multiply(const residuum_ring *ring, size_t x, size_t by);

// Squares register x, `count` times. If it is stopped, x is as it was.
residuum_status residuum_ring_square(const residuum_ring *ring, size_t x, uint64_t count);

// Takes `count` Lucas-Lehmer steps, x = x^2 - 2. If it is stopped, x is as it was.
residuum_status residuum_ring_lucas(const residuum_ring *ring, size_t x, uint64_t count);

// Allocates the `count` prime factors of the divisors in a search, in ascending order.
residuum_status residuum_factor(const residuum_session *session,
                                residuum_u128 **factors,
                                size_t *count,
                                const residuum_search *search);

// As `residuum_factor`, from shares that are all in the session's folder.
residuum_status residuum_merge_factors(const residuum_session *session,
                                       residuum_u128 **factors,
                                       size_t *count,
                                       const residuum_search *search);

// The number of primes up to x, which is at most 10^27. With `check`, a second count with other
// tuning factors must agree.
residuum_status residuum_count_primes(const residuum_session *session,
                                      residuum_u128 *count,
                                      residuum_u128 x,
                                      bool check);

// Does one share of a count of primes, from 0, and keeps it in the session's folder.
residuum_status residuum_count_share(const residuum_session *session,
                                     residuum_u128 x,
                                     bool check,
                                     uint32_t share,
                                     uint32_t shares);

// The count from shares that are all in the session's folder.
residuum_status residuum_merge_count(const residuum_session *session,
                                     residuum_u128 *count,
                                     residuum_u128 x,
                                     bool check);

// The number of primes from `first` to `last`, by sieving.
residuum_status residuum_count_between(const residuum_session *session,
                                       uint64_t *count,
                                       uint64_t first,
                                       uint64_t last);

// The nth prime, from 1, which gives 2.
residuum_status residuum_nth_prime(const residuum_session *session, uint64_t *prime, uint64_t n);

// Starts on the primes from `first` to `last`.
residuum_status residuum_primes_new(residuum_primes **primes, uint64_t first, uint64_t last);

// Puts the next `count` primes in `buffer`: `capacity`, or fewer at the end of the range.
residuum_status residuum_primes_take(const residuum_primes *primes,
                                     uint64_t *buffer,
                                     size_t capacity,
                                     size_t *count);

// Frees a range of primes. It takes NULL.
void residuum_primes_free(residuum_primes *primes);

// The library's version, such as "0.1.0".
const char *residuum_version(void);

// Allocates a line for each device: its name for `residuum_options`, a tab, and its model.
residuum_status residuum_devices(char **lines);

// Opens a session. `options` may be NULL.
residuum_status residuum_open(const residuum_options *options, residuum_session **session);

// Closes a session. It takes NULL.
void residuum_close(residuum_session *session);

// Searches 2^exponent - 1 for factors by P-1.
residuum_status residuum_pm1(const residuum_session *session,
                             residuum_found *found,
                             uint64_t exponent,
                             const residuum_bounds *bounds);

// Searches 2^exponent - 1 for factors by ECM, on up to so many of Suyama's curves: from `sigma` up,
// or at random if that is 0.
residuum_status residuum_ecm(const residuum_session *session,
                             residuum_found *found,
                             uint64_t exponent,
                             const residuum_bounds *bounds,
                             uint64_t curves,
                             uint64_t sigma);

// Why this thread's last failed call failed. The text lasts until its next one fails.
const char *residuum_error(void);

// values[i] = values[i] * factors[i] mod modulus, for `count` values of 32, 64 or 128 `bits`. It
// takes any values, and any modulus but 0.
residuum_status residuum_words_mul_mod(const residuum_session *session,
                                       uint32_t bits,
                                       void *values,
                                       const void *factors,
                                       size_t count,
                                       residuum_u128 modulus);

// values[i] = values[i]^exponents[i] mod modulus. If it is stopped, only the first values are done.
residuum_status residuum_words_pow_mod(const residuum_session *session,
                                       uint32_t bits,
                                       void *values,
                                       const void *exponents,
                                       size_t count,
                                       residuum_u128 modulus);

// values[i] = 1 / values[i] mod modulus, or 0 where there is no inverse.
residuum_status residuum_words_inverse_mod(const residuum_session *session,
                                           uint32_t bits,
                                           void *values,
                                           size_t count,
                                           residuum_u128 modulus);

// Divides each low[i] + high[i] * 2^bits, leaving the quotient in low[i] and the remainder in
// high[i]. Where the quotient does not fit, both are all ones.
residuum_status residuum_words_divide(const residuum_session *session,
                                      uint32_t bits,
                                      void *low,
                                      void *high,
                                      size_t count,
                                      residuum_u128 divisor);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* RESIDUUM_H */
