//! Kernels full of races, whose results show the order of their waves' turns. That order is the same in every engine.

use std::ops::Range;

use fastrand::Rng;
use harness::{Build, FAMILIES, Run};

use crate::batches;

const KERNELS: u32 = 12;
const BLOCKS: [&str; 7] = ["32", "64", "100", "128", "256", "dim3(32, 5)", "dim3(10, 13)"];

struct Writer {
    random: Rng,
    /// The counters of the loops around the current statement.
    counters: Vec<String>,
}

impl Writer {
    fn pick(&mut self, choices: &[&str]) -> String {
        let (choice, number) = (self.random.choice(choices).unwrap(), self.random.u32(1..100));
        choice.replace('#', &number.to_string()).replace('@', self.random.choice(&self.counters).map_or("n", |it| it))
    }

    fn statements(&mut self, depth: u32) -> String {
        (0..self.random.u32(1..=4)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        const CONDITIONS: &[&str] =
            &["t < #", "t / 64 == @ % 3", "t >= 64", "t < n * #", "v % 64 == 0", "blockIdx.x + @ & 1", "n > # % 4"];
        const ACTIONS: &[&str] = &[
            "__syncthreads();",
            "__syncthreads();",
            "__syncthreads();",
            "v = v * 31 + cells[(t + #) % 256];",
            "v += cells[# + @];",
            "cells[t] = v + @;",
            "cells[# + @] = v;",
            "v ^= atomicAdd(&cells[#], 1) << 8;",
            "v = v * 7 + own[(v + @) % 5]++;",
            "v = v * 5 + out[#], out[t] += v;",
        ];
        match self.random.u32(..if depth == 0 { 9 } else { 14 }) {
            ..8 => self.pick(ACTIONS),
            8 if !self.counters.is_empty() && self.random.bool() => format!("if ({}) break;", self.pick(CONDITIONS)),
            8 => format!("if ({}) {{ out[t] += v; return; }}", self.pick(CONDITIONS)),
            9 | 10 => format!("if ({}) {{ {} }}", self.pick(CONDITIONS), self.statements(depth - 1)),
            11 => {
                format!("if ({}) {{ {} }} else {{ {} }}", self.pick(CONDITIONS), self.statements(0), self.statements(0))
            }
            _ => {
                let (counter, bound) =
                    (format!("i{depth}"), self.pick(&["n", "3", "n + blockIdx.x % 2", "(t + #) / 64"]));
                self.counters.push(counter.clone());
                let body = self.statements(depth - 1);
                self.counters.pop();
                format!(
                    "_Pragma(\"nounroll\") for (unsigned {counter} = 0; {counter} < {bound}; {counter}++) {{ {body} }}"
                )
            }
        }
    }
}

fn source(batch: u32) -> String {
    let (mut kernels, mut launches) = (String::new(), String::new());
    for seed in batch * KERNELS..(batch + 1) * KERNELS {
        let mut writer = Writer { random: Rng::with_seed(seed.into()), counters: Vec::new() };
        let body = writer.statements(2) + &writer.statements(2);
        kernels += &format!("RACING_KERNEL(kernel{seed}, {body})\n");
        launches += &format!("show({seed}, kernel{seed}, {});\n", writer.pick(&BLOCKS));
    }
    format!("#include \"racing_kernel.h\"\n{kernels}int main() {{\n{launches}}}\n")
}

fn assert_agreement(range: Range<u32>) {
    for batch in range {
        let target = FAMILIES[batch as usize % 6];
        let program = Build::generated("racing.hip", &source(batch)).targets(&[target]).flags(&["-O2"]).program();
        let run = Run::new(program).arch(target).timeout(600);
        let interpreted = run.clone().engine("interpret").finish();
        assert_eq!(interpreted.succeeds().stdout.lines().count(), KERNELS as usize);
        for skipped in ["", "unroll-waves"] {
            let compiled = run.clone().engine("jit").env("ROSEHIP_SKIP_PASSES", skipped).finish();
            assert_eq!(compiled.succeeds().stdout, interpreted.stdout, "batch {batch}, skipping {skipped:?}");
        }
    }
}

#[test]
fn a_few_racing_kernels_give_the_same_in_each_engine() {
    assert_agreement(1..4);
}

#[test]
#[ignore = "takes some CPU minutes"]
fn five_hundred_racing_kernels_give_the_same_in_each_engine() {
    assert_agreement(batches::chosen(0..42).0);
}
