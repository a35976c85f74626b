//! Exact products of polynomials.

use residuum::bigint::Coefficients;

use crate::memory::arrays;
use crate::session::{Session, enter};
use crate::status::{Status, guard};

fn product_limbs(a_terms: usize, b_terms: usize, width: usize) -> usize {
    if a_terms.min(b_terms) == 0 {
        0
    } else {
        (a_terms - 1).saturating_add(b_terms).saturating_mul(width)
    }
}

/// product = a * b, for polynomials over the integers. Coefficients run from the constant term up, each
/// in its array's width of limbs, in two's complement: an array of int64_t has the width 1.
///
/// The product has a_terms + b_terms - 1 terms, or none if either has none. A width of
/// a_width + b_width + 1 always holds them, and a smaller one does if the operands' sizes allow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_poly_multiply(
    session: Option<&Session>,
    product: *mut u64,
    product_width: usize,
    a: *const u64,
    a_terms: usize,
    a_width: usize,
    b: *const u64,
    b_terms: usize,
    b_width: usize,
) -> Status {
    guard(|| {
        arrays!(product[product_limbs(a_terms, b_terms, product_width)]);
        arrays!(a[a_terms.saturating_mul(a_width)], b[b_terms.saturating_mul(b_width)]);
        let (a, b) = (a.apart_from(&product)?, b.apart_from(&product)?);
        let (a, b) = (Coefficients::signed(&a, a_width)?, Coefficients::signed(&b, b_width)?);
        product
            .write(|product| Ok(enter(session)?.calculator()?.poly_multiply_into(product, a, b)?))
    })
}

/// product = a * b, for polynomials modulo any number but 0, with terms as for `residuum_poly_multiply`.
/// The modulus and every coefficient have `width` limbs, and no sign. Operands need not be reduced.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_poly_multiply_mod(
    session: Option<&Session>,
    product: *mut u64,
    a: *const u64,
    a_terms: usize,
    b: *const u64,
    b_terms: usize,
    modulus: *const u64,
    width: usize,
) -> Status {
    guard(|| {
        arrays!(product[product_limbs(a_terms, b_terms, width)], modulus[width]);
        arrays!(a[a_terms.saturating_mul(width)], b[b_terms.saturating_mul(width)]);
        let [a, b, modulus] = [&a, &b, &modulus].map(|array| array.apart_from(&product));
        let (a, b, modulus) = (a?, b?, modulus?);
        product.write(|to| {
            Ok(enter(session)?.calculator()?.poly_multiply_mod_into(to, &a, &b, &modulus)?)
        })
    })
}
