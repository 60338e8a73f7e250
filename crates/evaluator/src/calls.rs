//! Which functions a kernel can reach, so that one that cannot reach a breakpoint may stay compiled.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use isa::{Inst, Op, Operand, Place, Register};
use semantics::facts::{Control, Destination, InstClass, ScalarClass, ScalarOperation};

use crate::LoadedCode;

#[derive(Default)]
pub struct Callees {
    /// The functions whose addresses the code forms.
    functions: BTreeSet<u64>,
    /// It may also call through a pointer from elsewhere.
    is_open: bool,
    /// No pointer leads to these.
    kernels: BTreeSet<u64>,
}

impl Callees {
    /// Whether the function that starts at this address may be among them.
    pub fn has(&self, function: u64) -> bool {
        self.is_open && !self.kernels.contains(&function) || self.functions.contains(&function)
    }
}

/// Where the low half of a function's address may be kept.
#[derive(PartialEq, Eq, Hash)]
enum Holder {
    Register(Register),
    /// A spill to this lane of some vector register, which may itself be spilled and come back as another.
    Lane(i8),
}

impl LoadedCode {
    /// The function at `entry`, and all that it may call, directly or not.
    pub fn reached_from(&self, entry: u64) -> Callees {
        let (mut all, mut unvisited) = (Callees::default(), vec![entry]);
        while let Some(function) = unvisited.pop() {
            if all.functions.insert(function) {
                let callees =
                    self.callees.lock().entry(function).or_insert_with(|| Arc::new(self.scan(function))).clone();
                all.is_open |= callees.is_open;
                unvisited.extend(&callees.functions);
            }
        }
        if all.is_open {
            all.kernels = self.kernels().iter().map(codeobj::Kernel::entry_address).collect();
        }
        all
    }

    /// Follows the addresses that `s_getpc_b64` and an addition form, in the order of the code.
    fn scan(&self, function: u64) -> Callees {
        let (mut found, mut holders, mut pc_read) = (Callees::default(), HashSet::new(), HashMap::new());
        for (address, inst) in self.instructions(self.function_around(function).unwrap_or_default()) {
            let (next, first) = (address + u64::from(inst.size), |operand: Operand| operand.registers().next());
            let is_held = |operand| first(operand).is_some_and(|it| holders.contains(&Holder::Register(it)));
            let lane = if let Place::Int(lane) = inst.src[1].place { lane } else { -1 };
            let is_function = |target: &u64| self.function_around(*target).is_some_and(|code| code.start == *target);
            let sum = first(inst.src[0]).and_then(|register| pc_read.remove(&register)).filter(|_| adds_literal(&inst));
            let target =
                sum.map(|pc: u64| pc.wrapping_add_signed(inst.literal.cast_signed().into())).filter(is_function);
            found.functions.extend(target);
            let holds = match InstClass::of(inst.op, inst.encoding) {
                Some(InstClass::Scalar(ScalarClass { operation: ScalarOperation::Move, .. })) => is_held(inst.src[0]),
                Some(InstClass::ReadLane) => holders.contains(&Holder::Lane(lane)),
                Some(InstClass::WriteLane) => {
                    _ = if is_held(inst.src[0]) {
                        holders.insert(Holder::Lane(lane))
                    } else {
                        holders.remove(&Holder::Lane(lane))
                    };
                    continue;
                }
                Some(InstClass::Control(call @ Control::Call(destination))) => {
                    found.functions.extend(call.target(&inst, next));
                    found.is_open |= destination == Destination::InRegister && !is_held(inst.src[0]);
                    false
                }
                _ => target.is_some(),
            };
            inst.named_writes().for_each(|register| _ = holders.remove(&Holder::Register(register)));
            holders.extend(first(inst.dst).filter(|_| holds).map(Holder::Register));
            pc_read.extend(
                first(inst.dst)
                    .filter(|_| matches!(inst.op, Op::s_getpc_b64 | Op::s_get_pc_i64))
                    .map(|register| (register, next)),
            );
        }
        found
    }
}

fn adds_literal(inst: &Inst) -> bool {
    inst.op.name().starts_with("s_add_") && inst.src[1].place == Place::Literal
}
