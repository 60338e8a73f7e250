//! What the names in an expression stand for.

use codeobj::ArgumentKind;
use device::Segment;
use isa::{Register, sgpr};
use symbols::debug_info::{AddressSpace, Declared, Formula, Piece, Scalar, ScopeId, Source, Type, TypeKind};

use super::evaluate::register;
use super::{Builtin, Located, Node, Numeric, Term, source_text};
use crate::error::fail;
use crate::{Frame, LoadedCode, LoadedKernel, Result, Thread, flat_address};

const BUILTINS: [(&str, Builtin); 4] = [
    ("threadIdx", Builtin::ThreadIndex),
    ("blockIdx", Builtin::BlockIndex),
    ("blockDim", Builtin::BlockSize),
    ("gridDim", Builtin::GridSize),
];
const OPTIMISED_OUT: Node = Node::Missing("optimized out");

/// Where an expression is read.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub code: &'a LoadedCode,
    /// Without one, `__shared__` variables have no places.
    pub kernel: Option<&'a LoadedKernel>,
    /// Without one, there are only global names.
    pub frame: Option<&'a Frame>,
    /// Without one, the count after `@` must be a constant.
    pub thread: Option<&'a Thread<'a>>,
    /// The values that have been printed, by their numbers.
    pub history: &'a [(u32, Term)],
}

impl<'a> Scope<'a> {
    pub fn of(thread: &'a Thread<'a>, frame: Option<&'a Frame>) -> Self {
        let kernel = &*thread.launch.kernel;
        Self { code: &kernel.code, kernel: Some(kernel), frame, thread: Some(thread), history: &[] }
    }

    fn function(&self) -> Option<ScopeId> {
        self.frame?.scopes.first().copied()
    }

    /// Those of the frame, from its innermost block outwards.
    fn declared(&self) -> impl Iterator<Item = Declared> {
        self.frame
            .into_iter()
            .flat_map(|frame| frame.scopes.iter().rev())
            .flat_map(|&id| self.code.info().variables(id))
    }

    /// The frame's parameters, or else its local variables.
    pub fn variables(&self, parameters: bool) -> Vec<(String, Term)> {
        let chosen = self.declared().filter(|variable| variable.is_parameter == parameters);
        chosen.map(|variable| (variable.name.clone(), self.variable(&variable, self.function()))).collect()
    }

    /// The names that could start an expression.
    pub fn names(&self) -> Vec<String> {
        let global = self.code.info().global_names().chain(BUILTINS.map(|(name, _)| name)).map(str::to_owned);
        self.declared().map(|variable| variable.name).chain(global).collect()
    }

    pub(super) fn lookup(&self, name: &str) -> Result<Term> {
        let (info, line) = (self.code.info(), self.frame.and_then(|it| it.source.as_ref()).map_or(0, |it| it.line));
        if let Some(name) = name.strip_prefix('$') {
            return self.convenience(name);
        }
        // A block's variable hides others only from its declaration on.
        let local = || {
            let named: Vec<_> = self.declared().filter(|variable| variable.name == name).collect();
            Some(self.variable(named.iter().find(|it| it.line <= line).or(named.first())?, self.function()))
        };
        let member = || {
            let this = self.declared().find(|variable| variable.name == "this")?;
            self.variable(&this, self.function()).member(name, info).ok()
        };
        let template_argument = || {
            let (ty, value) = info.template_argument(self.function()?, name)?;
            Some(Term::constant(ty, value?.to_le_bytes().into()))
        };
        let builtin = || match name {
            "warpSize" => Some(Term::new(Numeric::INT.ty(), Node::Builtin(Builtin::WaveSize, Some(0)))),
            "true" | "false" => Some(Term::number(Numeric::BOOL, (name == "true").into())),
            "nullptr" | "NULL" => Some(Term::new(Type::void().pointer(), Node::Number(0))),
            _ => {
                let (_, builtin) = BUILTINS.into_iter().find(|(known, _)| *known == name)?;
                Some(Term::new(Numeric::UNSIGNED.ty().coordinates("dim3", 3), Node::Builtin(builtin, None)))
            }
        };
        let global = || Some(self.variable(&info.global(name, self.function())?, None));
        let enumerator = || info.enumerator(name).map(|(ty, value)| Term::constant(ty, value.to_le_bytes().into()));
        let dynamic_shared = || {
            let element = self.parse_type(
                &source_text::dynamic_shared_type(self.code, self.function()?, name).filter(|it| !it.contains(name))?,
            )?;
            Some(self.start_of_dynamic_lds(element.pointer()))
        };
        let found =
            local().or_else(member).or_else(template_argument).or_else(builtin).or_else(global).or_else(enumerator);
        found.or_else(dynamic_shared).map_or_else(|| self.complain_of(name), Ok)
    }

    fn complain_of(&self, name: &str) -> Result<Term> {
        let advice = if self.code.info().has_variables() {
            ""
        } else {
            " The GPU code has no debug information for variables: rebuild it with -g -O0."
        };
        fail(format!("No symbol \"{name}\" in current context.{advice}"))
    }

    fn start_of_dynamic_lds(&self, pointer: Type) -> Term {
        let start = self.kernel.map(|kernel| flat_address(Segment::Lds, kernel.metadata.descriptor.lds_bytes().into()));
        Term::new(pointer, start.map_or(OPTIMISED_OUT, Node::Number))
    }

    /// A name after `$`.
    fn convenience(&self, name: &str) -> Result<Term> {
        let mask =
            if self.kernel.is_some_and(|it| it.lanes() == 32) { Numeric::UNSIGNED } else { Numeric::UNSIGNED_LONG };
        let numbered = |letter, limit| name.strip_prefix(letter)?.parse::<u16>().ok().filter(|&number| number < limit);
        let (ty, first) = match name {
            "" => return self.history.last().map_or_else(|| fail("History is empty."), |(_, term)| Ok(term.clone())),
            "pc" => {
                return Ok(Term::new(
                    Type::new("void (*)()", 8, TypeKind::Pointer(Type::void(), AddressSpace::Flat)),
                    Node::Pc,
                ));
            }
            "lane" => return Ok(Term::new(Numeric::INT.ty(), Node::Builtin(Builtin::Lane, Some(0)))),
            "shared" => return Ok(Term::new(Type::void().pointer(), Node::Number(flat_address(Segment::Lds, 0)))),
            "dynamic_shared" => return Ok(self.start_of_dynamic_lds(Type::void().pointer())),
            "exec" => (mask, Register::Sgpr(sgpr::EXEC)),
            "vcc" => (mask, Register::Sgpr(sgpr::VCC)),
            "m0" => (Numeric::INT, Register::Sgpr(sgpr::M0)),
            "scc" => (Numeric::INT, Register::Scc),
            _ if let Some(number) = numbered('s', sgpr::VCC.into()) => (Numeric::INT, Register::Sgpr(number as u8)),
            _ if let Some(number) = numbered('v', 1024) => (Numeric::INT, Register::Vgpr(number)),
            _ if let Some(number) = numbered('a', 256) => (Numeric::INT, Register::Vgpr(isa::FIRST_AGPR + number)),
            _ => {
                let printed = self.history.iter().find(|(number, _)| name.parse() == Ok(*number));
                return printed.map_or_else(
                    || fail(format!("${name} is no register, and no value that was printed in this run.")),
                    |(_, term)| Ok(term.clone()),
                );
            }
        };
        Ok(Term::new(ty.ty(), Node::Register(first)))
    }

    pub(super) fn named_type(&self, name: &str) -> Option<Type> {
        let argument = self.function().and_then(|function| self.code.info().template_argument(function, name));
        argument
            .filter(|(_, value)| value.is_none())
            .map(|(ty, _)| ty)
            .or_else(|| self.code.info().named_type(name, self.function()))
    }

    /// What follows `@`.
    pub(super) fn count(&self, term: Term) -> Result<u64> {
        let count = match (self.thread, &term.node) {
            (Some(thread), _) => term.integer(thread)?,
            (None, Node::Number(count)) => *count,
            (None, _) => return fail("The count after @ must be a number here."),
        };
        if count.cast_signed() > 0 { Ok(count) } else { fail("Non-positive repeat count.") }
    }

    /// A parameter of the kernel, as it was launched.
    pub(super) fn entry_value(&self, name: &str) -> Result<Term> {
        let parameter = self.declared().find(|variable| variable.is_parameter && variable.name == name);
        let term = parameter.and_then(|parameter| Some(Term::new(parameter.ty.clone(), self.argument(&parameter)?)));
        term.map_or_else(|| fail(format!("{name} is no parameter of the kernel in this frame.")), Ok)
    }

    fn argument(&self, parameter: &Declared) -> Option<Node> {
        let (info, function) = (self.code.info(), self.function()?);
        let kernel = self
            .code
            .kernel_at(info.scope(function).ranges[0].start)
            .filter(|_| self.frame.is_some_and(|it| it.inline_depth == 1))?;
        let given: Vec<_> = kernel.arguments.iter().filter(|it| !matches!(it.kind, ArgumentKind::Hidden(_))).collect();
        // A parameter without a name or without bytes would shift the others.
        let parameters: Vec<_> =
            info.variables(function).into_iter().filter(|variable| variable.is_parameter).collect();
        let argument = given.get(parameters.iter().position(|it| it.name == parameter.name)?)?;
        let is_it = given.len() == parameters.len() && u64::from(argument.size) == parameter.ty.bytes;
        is_it.then_some(Node::Argument(argument.offset as usize))
    }

    /// `owner` is the function that declares it.
    fn variable(&self, variable: &Declared, owner: Option<ScopeId>) -> Term {
        if variable.is_shared {
            let linkage_name = owner.and_then(|owner| self.code.info().linkage_name(owner));
            let all = self.kernel.map_or(&[][..], |kernel| &kernel.shared().0);
            let mut named = all.iter().filter(|it| it.name == variable.name && it.function == linkage_name);
            return match (named.next(), named.next()) {
                (Some(found), None) => Term::at(variable.ty.clone(), flat_address(Segment::Lds, found.addresses.start)),
                _ => Term::new(variable.ty.clone(), OPTIMISED_OUT),
            };
        }
        let unchanged_argument = || {
            let argument = variable.is_parameter.then(|| self.argument(variable))??;
            self.code.never_changes(variable, owner?).then_some(argument)
        };
        Term::new(
            variable.ty.clone(),
            self.located(variable).map(Node::Variable).or_else(unchanged_argument).unwrap_or(OPTIMISED_OUT),
        )
    }

    fn located(&self, variable: &Declared) -> Option<Located> {
        let (code, info) = (self.code, self.code.info());
        let (address, depth) = self.frame.map_or((0, 0), |frame| (frame.address, frame.depth));
        let mut location =
            info.location(variable, address).filter(|it| it.since.is_none_or(|it| code.gains_no_lanes(it..address)))?;
        // An object that is passed or returned through memory lies on the caller's stack. Its address has only 32 bits,
        // although the debug information reads 64.
        let is_returned =
            || self.function().and_then(|it| info.return_type(it)).is_some_and(|it| it.name == variable.ty.name);
        if let [Piece { source: Source::Memory(address), .. }] = &mut location.pieces[..]
            && let Formula::Load(slot, 8) = address
            && matches!(variable.ty.kind, TypeKind::Record(_))
            && (variable.is_parameter || is_returned())
        {
            *address = Formula::Within(AddressSpace::Scratch, Formula::Load(slot.clone(), 4).into());
        }
        let uses = |is_wanted: &dyn Fn(&Formula) -> bool| {
            location.pieces.iter().any(|piece| match &piece.source {
                Source::Memory(formula) | Source::Value(formula) => formula.has(&is_wanted),
                Source::Register(number) => is_wanted(&Formula::Register(*number)),
                _ => false,
            })
        };
        // A scalar register may hold a bit for each lane.
        let is_scalar = |it: &Formula| matches!(it, Formula::Register(number) if matches!(register(*number), Some(Register::Sgpr(_))));
        let is_in_memory = location.pieces.iter().all(|piece| matches!(piece.source, Source::Memory(_)));
        if matches!(variable.ty.kind, TypeKind::Scalar(Scalar::Bool)) && !is_in_memory && uses(&is_scalar)
            || location.pieces.iter().all(|piece| piece.source == Source::Missing)
        {
            return None;
        }
        let line = self.frame.and_then(|frame| frame.source.as_ref()).map_or(0, |source| source.line);
        if !is_in_memory && location.since.is_some() && !code.is_current(variable, &location, (self.function()?, line))
        {
            return None;
        }
        let mut frame = None;
        if uses(&|it| matches!(it, Formula::Frame | Formula::Within(..))) && !uses(&|it| *it == Formula::Image) {
            let function = *info.scopes_at(address).first().filter(|&&function| code.has_frame(function, address))?;
            frame = match (code.kernel_at(info.scope(function).ranges[0].start), info.frame_base(function)) {
                (Some(_), None | Some(Source::Register(_))) => None,
                (None, Some(Source::Register(number))) => Some((register(number)?, code.frame_scale())),
                // GCC keeps its frames in global memory, and finds them by rules for unwinding.
                _ => return None,
            };
        }
        let needs_active_lane =
            location.since.is_some() || !is_in_memory && uses(&|it| matches!(it, Formula::Register(_)));
        Some(Located { pieces: location.pieces, depth, frame, needs_active_lane })
    }
}

impl Term {
    /// What a function of this type has just returned, if that is a number or a pointer.
    pub fn returned_by(frame: &Frame, code: &LoadedCode) -> Option<Self> {
        let function = *frame.scopes.first().filter(|&&it| frame.inline_depth == 1 && !code.info().is_optimised(it))?;
        let ty = code.info().return_type(function).filter(|ty| Numeric::of(ty).is_some())?;
        Some(Self::new(ty, Node::Register(Register::Vgpr(0))))
    }
}
