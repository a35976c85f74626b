//! The arithmetic as one header, for other people's CUDA and OpenCL kernels.

use std::cell::RefCell;
use std::vec;

pub use residuum_lanes::record::{Dialect, OpenClTarget};
use residuum_lanes::record::{Element, Gpu, Snippet, Val};

use crate::operation::Recipe;
use crate::value::{Shape, Sink, Source};
use crate::{Wide, ops};

const INTRODUCTION: &str = "\
// rs_u96 and the like are unsigned words in 32-bit limbs, lowest first; words of 32 and 64 bits are
// the language's own. rs_n48, rs_n72 and rs_n96 have 24-bit limbs, each below 2^24. R is 2 to the
// power of the width.
//
// rs_ds and rs_dd are sums of two floats or doubles, where high + low rounds to high. Their error
// bounds are relative, with u^2 = 2^-48 or 2^-106. They hold for magnitudes from 2^-75 to 2^120, or
// from 2^-910 to 2^1000, and not under options that relax floating point.
//
// A function returns its first result, and stores any other through a pointer. Nothing checks the
// ranges that the comments state, and nothing runs in constant time. Declarations come first, and
// definitions after them all.";

const COMMENT_WIDTH: usize = 97;

/// The header, with every operation of [`ops::recipes`].
pub fn header(dialect: Dialect) -> String {
    header_of(dialect, &ops::recipes())
}

/// A header with these families of operations alone.
pub fn header_of(dialect: Dialect, families: &[(String, Vec<Recipe>)]) -> String {
    let (language, setting) = match dialect {
        Dialect::Cuda => ("CUDA", include_str!("export/cuda.h")),
        Dialect::OpenCl(_) => ("OpenCL", include_str!("export/opencl.h")),
    };
    let (opening, closing) =
        setting.split_once("@FUNCTIONS@\n").expect("a setting marks the place");
    let mut header = Header { dialect, declared: Vec::new(), text: String::new() };
    header.line(format!(
        "// Word arithmetic for {language}, printed by Residuum {}. Licence: {}.\n//\n{INTRODUCTION}",
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_LICENSE"),
    ));
    header.line("\n#ifndef RESIDUUM_WORD_H\n#define RESIDUUM_WORD_H\n");
    header.text += opening;
    for (title, recipes) in families {
        header.section(title, recipes, Header::declaration);
    }
    for (title, recipes) in families {
        header.section(&format!("{title}: definitions"), recipes, Header::definition);
    }
    header.line(format!("{closing}#endif"));
    header.text
}

/// The C type of a shape.
pub fn c_type(dialect: Dialect, shape: &Shape) -> String {
    match *shape {
        Shape::Integer { limbs: limbs @ 1..=2, bits: 32 } => dialect.integers()[limbs - 1].into(),
        Shape::Integer { limbs, bits: 32 } => format!("rs_u{}", 32 * limbs),
        Shape::Integer { limbs, bits } => format!("rs_n{}", bits * limbs),
        Shape::Single => "float".into(),
        Shape::Double => "double".into(),
        Shape::Structure(ref name, _) => format!("rs_{name}"),
        Shape::Tuple(_) => panic!("a tuple has no C type"),
    }
}

/// The numbers within `variable`, as C spells them and in the order in which they travel.
pub fn members(variable: &str, shape: &Shape) -> Vec<(String, Shape)> {
    match *shape {
        Shape::Integer { limbs, bits } if limbs > 2 || bits < 32 => (0..limbs)
            .map(|place| {
                (format!("{variable}.limb[{place}]"), Shape::Integer { limbs: 1, bits: 32 })
            })
            .collect(),
        Shape::Structure(_, ref parts) => parts
            .iter()
            .flat_map(|(name, part)| members(&format!("{variable}.{name}"), part))
            .collect(),
        _ => vec![(variable.into(), shape.clone())],
    }
}

struct Header {
    dialect: Dialect,
    declared: Vec<Shape>,
    text: String,
}

impl Header {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += line.as_ref();
        self.text.push('\n');
    }

    fn section(&mut self, title: &str, recipes: &[Recipe], entry: fn(&mut Self, &Recipe)) {
        self.line(format!("// {:-<COMMENT_WIDTH$}\n", format!("---- {title} ")));
        let shapes =
            || recipes.iter().flat_map(|recipe| recipe.parameters.iter().chain(&recipe.results));
        let has_doubles = shapes()
            .flat_map(|(_, shape)| members("", shape))
            .any(|(_, leaf)| leaf == Shape::Double);
        if has_doubles {
            self.line("#ifdef RS_HAS_DOUBLE\n");
        }
        shapes().for_each(|(_, shape)| self.declare(shape));
        recipes.iter().for_each(|recipe| entry(self, recipe));
        if has_doubles {
            self.line("#endif\n");
        }
    }

    fn declare(&mut self, shape: &Shape) {
        let name = c_type(self.dialect, shape);
        if !name.starts_with("rs_") || self.declared.contains(shape) {
            return;
        }
        self.declared.push(shape.clone());
        let mut body = String::new();
        if let Shape::Structure(_, parts) = shape {
            for (member, part) in parts {
                self.declare(part);
                body += &format!("{} {member}; ", c_type(self.dialect, part));
            }
        } else {
            body = format!("{} limb[{}]; ", self.dialect.integers()[0], members("", shape).len());
        }
        self.line(format!("typedef struct {{ {body}}} {name};\n"));
    }

    fn comment(&mut self, text: &str) {
        let mut line = String::from("//");
        for word in text.split_whitespace() {
            if line.len() + word.len() > COMMENT_WIDTH {
                self.line(std::mem::replace(&mut line, "//".into()));
            }
            line = format!("{line} {word}");
        }
        self.line(line);
    }

    fn signature(&self, Recipe { name, parameters, results, .. }: &Recipe) -> String {
        let dialect = self.dialect;
        let by_value =
            parameters.iter().map(|(name, shape)| format!("{} {name}", c_type(dialect, shape)));
        let by_pointer =
            results[1..].iter().map(|(name, shape)| format!("{}* {name}", c_type(dialect, shape)));
        let list: Vec<_> = by_value.chain(by_pointer).collect();
        format!("RS_FUNCTION {} rs_{name}({})", c_type(dialect, &results[0].1), list.join(", "))
    }

    fn declaration(&mut self, recipe: &Recipe) {
        self.comment(recipe.doc);
        self.line(self.signature(recipe) + ";\n");
    }

    fn definition(&mut self, recipe: &Recipe) {
        let Recipe { parameters, results, .. } = recipe;
        let (dialect, (returned, shape)) = (self.dialect, &results[0]);
        let inputs: Vec<_> =
            parameters.iter().flat_map(|(name, shape)| members(name, shape)).collect();
        let mut outputs = members(returned, shape);
        for (name, shape) in &results[1..] {
            outputs.extend(members(name, shape).into_iter().map(|(path, leaf)| {
                (if path == *name { format!("*{path}") } else { path.replacen('.', "->", 1) }, leaf)
            }));
        }
        let has_floats =
            inputs.iter().any(|(_, leaf)| matches!(leaf, Shape::Single | Shape::Double));
        let body = Snippet::record(dialect, |snippet| {
            let snippet = &RefCell::new(snippet);
            let [mut source, mut sink] =
                [inputs, outputs].map(|names| Port(snippet, names.into_iter()));
            (recipe.record)(&mut source, &mut sink);
        });

        let result = c_type(dialect, shape);
        self.line(self.signature(recipe) + " {");
        if has_floats && dialect != Dialect::Cuda {
            self.line("#pragma OPENCL FP_CONTRACT OFF");
        }
        self.line(format!("    {result} {returned};\n{body}    return {returned};\n}}\n"));
    }
}

/// Gives each number that is read or written its name in C.
struct Port<'a, 'b>(&'a RefCell<&'b mut Snippet>, vec::IntoIter<(String, Shape)>);

impl Port<'_, '_> {
    fn name(&mut self) -> String {
        self.1.next().expect("a shape lists all that its value reads or writes").0
    }
    fn read<T: Element>(&mut self) -> Val<T> {
        self.0.borrow_mut().input(self.name())
    }
    fn write<T: Element>(&mut self, value: Val<T>) {
        self.0.borrow_mut().output(self.name(), value);
    }
}

impl Source<Gpu> for Port<'_, '_> {
    fn limb(&mut self) -> Val<u32> {
        self.read()
    }
    fn long(&mut self) -> [Val<u32>; 2] {
        Wide::from_i64(Gpu, self.read()).limbs
    }
    fn single(&mut self) -> Val<f32> {
        self.read()
    }
    fn double(&mut self, _: Gpu) -> Val<f64> {
        self.read()
    }
}

impl Sink<Gpu> for Port<'_, '_> {
    fn limb(&mut self, limb: Val<u32>) {
        self.write(limb);
    }
    fn long(&mut self, limbs: [Val<u32>; 2]) {
        self.write(Wide::new(Gpu, limbs).to_i64());
    }
    fn single(&mut self, value: Val<f32>) {
        self.write(value);
    }
    fn double(&mut self, value: Val<f64>) {
        self.write(value);
    }
}
