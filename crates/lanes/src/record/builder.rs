//! The recording in progress on this thread.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};

use super::ir::{Op, Operand, Register, Routine, Statement, Type};
use super::{fold, prune};

/// An operand, with the scope that it may be used in.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    pub(super) operand: Operand,
    pub(super) scope: u64,
}

impl Handle {
    /// The scope of a constant, which may be used anywhere.
    pub(super) const EVERYWHERE: u64 = 0;

    pub(super) fn constant(ty: Type, bits: u64) -> Self {
        Handle { operand: Operand::Constant(ty, bits), scope: Self::EVERYWHERE }
    }

    pub(super) fn constant_bits(self) -> Option<u64> {
        self.operand.constant()
    }

    pub(super) fn ty(self) -> Type {
        self.operand.ty()
    }
}

/// What a kernel asks of its launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Needs {
    pub shared_bytes: u32,
    pub awaits_predecessor: bool,
}

struct Scope {
    id: u64,
    statements: Vec<Statement>,
}

impl Scope {
    fn new() -> Self {
        // One count for the process, so that a value kept from another recording is caught too.
        static NEXT: AtomicU64 = AtomicU64::new(Handle::EVERYWHERE + 1);
        Scope { id: NEXT.fetch_add(1, Ordering::Relaxed), statements: Vec::new() }
    }
}

pub(super) struct Builder {
    name: String,
    /// `None` in a snippet.
    needs: Option<Needs>,
    parameters: Vec<Register>,
    registers: u32,
    /// The open scopes, outermost first; never empty.
    scopes: Vec<Scope>,
}

thread_local! {
    /// A stack, because one recording may begin in the middle of another.
    static BUILDERS: RefCell<Vec<Builder>> = const { RefCell::new(Vec::new()) };
}

/// Runs `action` on the current recording. It may record only through the builder that it is given.
pub(super) fn with<R>(action: impl FnOnce(&mut Builder) -> R) -> R {
    BUILDERS.with_borrow_mut(|builders| {
        action(builders.last_mut().expect("a GPU operation was used outside Kernel::record"))
    })
}

/// Records a kernel if `needs` is given, and otherwise a snippet. `body` returns the results.
pub(super) fn record(
    name: &str,
    needs: Option<Needs>,
    body: Box<dyn FnOnce() -> Vec<Handle> + '_>,
) -> (Routine, Needs) {
    /// Ends the recording even if `body` panics.
    struct Finish;
    impl Drop for Finish {
        fn drop(&mut self) {
            BUILDERS.with_borrow_mut(Vec::pop);
        }
    }

    assert!(
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
        "{name:?} cannot name GPU code: use a letter, then letters, digits and underscores"
    );
    let scopes = vec![Scope::new()];
    let builder = Builder { name: name.into(), needs, parameters: vec![], registers: 0, scopes };
    BUILDERS.with_borrow_mut(|builders| builders.push(builder));
    let _finish = Finish;
    let results = body();
    with(|builder| {
        let mut routine = Routine {
            name: name.into(),
            results: builder.operands(&results),
            parameters: std::mem::take(&mut builder.parameters),
            body: std::mem::take(&mut builder.scopes[0].statements),
            registers: builder.registers,
            uses_f64: false,
        };
        prune::prune(&mut routine);
        (routine, builder.needs.unwrap_or_default())
    })
}

/// Records `body` in a scope of its own.
pub(super) fn scoped(body: impl FnOnce()) -> Vec<Statement> {
    with(|builder| builder.scopes.push(Scope::new()));
    body();
    with(|builder| builder.scopes.pop().expect("the scope was opened above").statements)
}

/// Records an operation, unless it folds away. Constants need no recording in progress.
pub(super) fn compute(ty: Type, op: Op, operands: &[Handle]) -> Handle {
    fold::fold(ty, op, operands).unwrap_or_else(|| {
        with(|builder| {
            let operands = builder.operands(operands);
            let result = builder.fresh(ty);
            builder.push(Statement::Compute { result, op, operands });
            builder.handle(result)
        })
    })
}

impl Builder {
    pub fn fresh(&mut self, ty: Type) -> Register {
        self.registers += 1;
        Register { ty, index: self.registers - 1 }
    }

    /// A handle on a register that the current scope defines.
    pub fn handle(&self, register: Register) -> Handle {
        Handle { operand: register.into(), scope: self.scopes[self.scopes.len() - 1].id }
    }

    /// Declares the next parameter, which every scope may use.
    pub fn parameter(&mut self, ty: Type) -> Handle {
        let register = self.fresh(ty);
        self.parameters.push(register);
        Handle { operand: register.into(), scope: self.scopes[0].id }
    }

    pub fn push(&mut self, statement: Statement) {
        let innermost = self.scopes.len() - 1;
        self.scopes[innermost].statements.push(statement);
    }

    /// The operand behind a handle, which must be in scope.
    pub fn operand(&self, handle: Handle) -> Operand {
        assert!(
            handle.constant_bits().is_some() || self.scopes.iter().any(|s| s.id == handle.scope),
            "`{}` uses a value outside the branch, loop or kernel that made it; \
             carry it out in a Gpu::variable",
            self.name
        );
        handle.operand
    }

    pub fn operands(&self, handles: &[Handle]) -> Vec<Operand> {
        handles.iter().map(|&handle| self.operand(handle)).collect()
    }

    /// The register behind an address or a variable.
    pub fn register(&self, handle: Handle) -> Register {
        match self.operand(handle) {
            Operand::Register(register) => register,
            Operand::Constant(..) => unreachable!("addresses and variables never fold"),
        }
    }

    /// The kernel's needs. Panics in a snippet, which may not use `what`.
    pub fn kernel_only(&mut self, what: &str) -> &mut Needs {
        self.needs.as_mut().unwrap_or_else(|| panic!("a snippet may not use {what}"))
    }
}
