//! Random kernels whose variables are locals, with places at which the host prints them all for a debugger to match.

use fastrand::Rng;

use super::Generator;

/// The host prints a line with its number, and then the variables as `info locals` does.
pub const PRELUDE: &str = r#"#include "random_kernel.h"
#ifdef __HIP_DEVICE_COMPILE__
#define PROBE(thread, group, ...) __atomic_fetch_add(c.totals, 1, __ATOMIC_RELAXED)
#else
extern "C" int printf(const char*, ...);
void show(f16 a) { printf("%.5g", f64(a)); }
void show(f32 a) { printf("%.9g", a); }
void show(f64 a) { printf("%.17g", a); }
template <class T> void show(T a) { printf(is_signed<T> ? "%ld" : "%lu", i64(a)); }
template <class T> void show(T (&all)[8]) { for (T a : all) show(a), printf(" "); }
#define SHOW(name) printf("host %s = ", #name), show(name), printf("\n")
#define PROBE(which, where, ...) \
    c.totals[0]++; if (c.thread == which && c.group == where) printf("host line %d\n", __LINE__), __VA_ARGS__
#endif
"#;

/// The debugger is to follow this thread of this group.
pub fn followed(seed: u32) -> (u32, u32) {
    (seed * 37 % 80, seed % 2)
}

pub fn kernel(seed: u32) -> String {
    let mut random = Rng::with_seed(seed.into());
    let element = random.choice(["u8", "i16", "u32", "f32", "u64"]).unwrap();
    let calls: &[&str] = if random.bool() { &["leftN(#, #)"] } else { &[] };
    let mut generator =
        Generator { random, seed, variables: Vec::new(), element, in_phase: false, uniform: false, calls, loops: 0 };
    let function = generator.function("left");
    generator.variables.clear();
    let locals: String = (0..7).flat_map(|index| generator.declare(index).into_iter().take(2)).collect();
    generator.in_phase = true;
    let statements: String = (0..2).map(|_| generator.statement(2)).collect();

    // Each open brace has the counter of its loop, if it has one.
    let (mut body, mut braces, (thread, group)) = (String::new(), Vec::<Option<&str>>::new(), followed(seed));
    let mut lines = statements.lines().peekable();
    while let Some(line) = lines.next() {
        braces.truncate(
            braces.len() - usize::from(line.starts_with('}') || line.starts_with("case") && line.ends_with('}')),
        );
        if line.ends_with('{') {
            braces.push(line.strip_prefix("for (u32 ").and_then(|rest| rest.split(' ').next()));
        }
        body += &format!("{line}\n");
        if !line.starts_with("switch") && (lines.peek().is_none() || generator.random.u8(..3) == 0) {
            let names = ["v0", "v1", "v2", "v3", "v4", "v5", "v6", "trace", "array"].into_iter();
            let shown: Vec<_> =
                names.chain(braces.iter().flatten().copied()).map(|name| format!("SHOW({name})")).collect();
            body += &format!("PROBE({thread}, {group}, {});\n", shown.join(", "));
        }
    }
    let (first, results) = (["v0", "v1", "v2", "v3", "v4", "v5", "v6"], "trace + bits(array[v0 % 8])");
    format!(
        "{function}struct Program{seed} {{\n\
         BOTH void start(const Context& c) {{ *c.own_shared = c.thread * 0x9e3779b97f4a7c15; }}\n\
         BOTH void first(const Context& c) {{\n{locals}u64 trace = 0;\n{element} array[8];\n\
         for (u32 i = 0; i < 8; i++) array[i] = v1 >> i;\n*c.own_shared = 0;\nPROBE({thread}, {group}, SHOW(v0), SHOW(v6));\n\
         {body}c.output[0] = {results} + bits({});\n}}\n\
         BOTH void second(const Context&) {{}}\nBOTH void finish(const Context&) {{}}\n\
         }};\nKERNEL(kernel{seed}, Program{seed})\n",
        first.join(") + bits(")
    )
}
