//! The exported headers, called from C and put through the compilers that they are for.

use std::thread;

use residuum_device::{Api, Vendor};
use residuum_lanes::testing::run;
use residuum_word::export::{Dialect, OpenClTarget, c_type, header, header_of, members};
use residuum_word::operation::Recipe;
use residuum_word::ops;
use residuum_word::value::Shape;

use crate::{SAMPLES, STRIDE, compare_on, queues};

const PORTABLE: Dialect = Dialect::OpenCl(OpenClTarget { nvidia: false });
const NVIDIA: Dialect = Dialect::OpenCl(OpenClTarget { nvidia: true });

/// Statements that copy variables from the limbs at `in`, or to those at `out`.
fn copies(dialect: Dialect, variables: &[(&str, Shape)], is_input: bool) -> String {
    let leaves = variables.iter().flat_map(|(name, shape)| members(name, shape));
    let (mut text, mut at) = (String::new(), 0);
    for (member, leaf) in leaves {
        let limbs =
            if matches!(leaf, Shape::Double | Shape::Integer { limbs: 2, .. }) { 2 } else { 1 };
        let (whole, limb) = (c_type(dialect, &leaf), dialect.integers()[0]);
        text += &format!("{{ union {{ {whole} whole; {limb} limbs[2]; }} u; ");
        if is_input {
            text.extend((0..limbs).map(|i| format!("u.limbs[{i}] = in[{}]; ", at + i)));
            text += &format!("{member} = u.whole; }}\n");
        } else {
            text += &format!("u.whole = {member}; ");
            text.extend((0..limbs).map(|i| format!("out[{}] = u.limbs[{i}]; ", at + i)));
            text += "}\n";
        }
        at += limbs;
    }
    text
}

/// One family's part of the header, and a kernel that calls it as the recorded one is called.
fn program(dialect: Dialect, family: &(String, Vec<Recipe>)) -> String {
    let mut text = header_of(dialect, std::slice::from_ref(family));
    text += match dialect {
        Dialect::Cuda => {
            "extern \"C\" __global__ void family(const uint32_t* in, uint32_t* out) {
             uint32_t position = blockIdx.x * blockDim.x + threadIdx.x;\n"
        }
        Dialect::OpenCl(_) => {
            "__kernel void family(__global const uint* in, __global uint* out) {
             uint position = get_global_id(0);\n"
        }
    };
    text += &format!("in += position * {STRIDE}; out += position * {STRIDE};\n");
    for (index, Recipe { name, parameters, results, .. }) in family.1.iter().enumerate() {
        text += &format!("if (position / {SAMPLES} == {index}) {{\n");
        for (variable, shape) in parameters.iter().chain(results) {
            text += &format!("{} {variable};\n", c_type(dialect, shape));
        }
        let by_pointer = results[1..].iter().map(|(name, _)| format!("&{name}"));
        let arguments: Vec<_> =
            parameters.iter().map(|(name, _)| name.to_string()).chain(by_pointer).collect();
        text += &copies(dialect, parameters, true);
        text += &format!("{} = rs_{name}({});\n", results[0].0, arguments.join(", "));
        text += &(copies(dialect, results, false) + "}\n");
    }
    text + "}\n"
}

/// What `compiler` makes of `source`, or `None` if it is not installed.
fn compile(compiler: &str, options: &str, source: &str) -> Option<String> {
    let output = run(&[compiler], &format!("{options} -o output"), source)?;
    Some(String::from_utf8(output).unwrap())
}

const NVCC: &str = "-x cu -ptx -Werror all-warnings";

#[test]
fn the_opencl_header_agrees() {
    let families = ops::recipes();
    for queue in queues().filter(|queue| queue.info().api == Api::OpenCl) {
        compare_on(&queue, "exported", |index| Some(program(PORTABLE, &families[index])));
        if queue.info().vendor == Vendor::Nvidia {
            compare_on(&queue, "exported with PTX", |index| {
                Some(program(NVIDIA, &families[index]))
            });
        }
    }
}

/// With no CUDA device there is nothing to do; the next test still compiles the header.
#[test]
fn the_cuda_header_agrees() {
    let families = ops::recipes();
    for queue in queues().filter(|queue| queue.info().api == Api::Cuda) {
        let compiled: Option<Vec<_>> = thread::scope(|scope| {
            let start = |family| {
                scope.spawn(move || compile("nvcc", NVCC, &program(Dialect::Cuda, family)))
            };
            let running: Vec<_> = families.iter().map(start).collect();
            running.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        if let Some(ptx) = compiled {
            compare_on(&queue, "exported", |index| Some(ptx[index].clone()));
        }
    }
}

#[test]
fn the_whole_cuda_header_compiles() {
    let kernel = "__global__ void use(uint64_t* x) {
        x[0] = rs_u64_divide(x[0], x[1], x[2]).quotient;
    }";
    compile("nvcc", NVCC, &(header(Dialect::Cuda).repeat(2) + kernel));
}

#[test]
fn the_whole_opencl_header_compiles_for_amd_and_without_doubles() {
    let kernel = "__kernel void use(__global rs_n96* x) {
        uint lane = __builtin_amdgcn_workitem_id_x();
        rs_n96 high;
        x[0] = rs_n96_mul_full_karatsuba(x[lane], x[lane + 1], &high);
        x[1] = high;
    }";
    let source = header(PORTABLE).repeat(2);
    let common = "-x cl -cl-std=CL1.2 -Xclang -finclude-default-header -O2 -Werror -S";
    compile(
        "clang-15",
        &format!("{common} -target spir64 -emit-llvm -Xclang -cl-ext=-cl_khr_fp64"),
        &source,
    );
    let amd = format!("{common} -target amdgcn-amd-amdhsa -nogpulib -mcpu=gfx906");
    if let Some(assembly) = compile("clang-15", &amd, &(source + kernel)) {
        let count = |instruction| assembly.matches(instruction).count();
        assert_eq!((count("v_mul_u32_u24"), count("v_mul_hi_u32_u24")), (9, 9), "{assembly}");
    }
}
