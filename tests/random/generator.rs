//! Writes a random kernel from a seed, in the words of `random_kernel.h`.

pub mod probed;

use fastrand::Rng;

const INTEGERS: [&str; 10] = ["u8", "i8", "u16", "i16", "u32", "u32", "i32", "i32", "u64", "i64"];
const FLOATS: [&str; 4] = ["f16", "f32", "f32", "f64"];

// In these patterns `T` is the result's type, `$` an operand of that type, `#` any integer and `@` any float.
const ARITHMETIC: &[&str] = &["$ + $", "$ - $", "$ * $", "least($, $)", "most($, $)", "packed($, $, $)", "-$"];
const ON_INTEGERS: &[&str] = &[
    "$ & $",
    "$ | $",
    "$ ^ $",
    "~$",
    "$ * $ + $",
    "($ & $) | $",
    "$ / divisor($)",
    "$ % divisor($)",
    "shift_left($, #)",
    "shift_right($, #)",
    "shift_right($, #) & 0x3f",
    "high_product($, $)",
    "saturating_add($, $)",
    "saturating_sub($, $)",
    "overflows($, $)",
    "least(most($, T(3)), T(100))",
    "(u32(#) & 0xffffff) * (u32(#) >> 8)",
    "__builtin_popcountl(#)",
    "__builtin_bswap32(#)",
    "__builtin_bitreverse32(#)",
    "__builtin_rotateleft32(#, #)",
    "leading_zeros(#)",
    "trailing_zeros(#)",
    "#",
    "#",
    "whole<T>(@)",
    "bits(@)",
];
const ON_FLOATS: &[&str] = &[
    "fused($, $, $)",
    "smaller($, $)",
    "larger($, $)",
    "__builtin_elementwise_abs($)",
    "__builtin_elementwise_copysign($, number($))",
    "__builtin_elementwise_floor($)",
    "__builtin_elementwise_ceil($)",
    "__builtin_elementwise_trunc($)",
    "__builtin_elementwise_roundeven($)",
    "__builtin_elementwise_sqrt($)",
    "f32(#)",
    "f32(@)",
];
/// Compilers do not promise to round these correctly for f16.
const ON_WIDE_FLOATS: &[&str] = &["$ / number($)", "#", "@", "__builtin_ldexp($, i8(#))"];

#[derive(Clone)]
struct Variable {
    name: String,
    kind: &'static str,
    /// The same in all threads of a workgroup, as long as only such values decide it. That makes scalar code.
    uniform: bool,
}

struct Generator {
    random: Rng,
    seed: u32,
    variables: Vec<Variable>,
    /// The element type of the private array.
    element: &'static str,
    /// Whether expressions may use LDS, the array and calls, and whether they must be uniform.
    in_phase: bool,
    uniform: bool,
    /// What makes a kernel's translation slow is left to a few of them.
    calls: &'static [&'static str],
    loops: usize,
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn any_type(&mut self) -> &'static str {
        if self.random.u8(..3) == 0 { self.pick(&FLOATS) } else { self.pick(&INTEGERS) }
    }

    fn constant(&mut self, kind: &str) -> String {
        if kind.starts_with('f') {
            return self.pick(&["0.0", "0.5", "1.0", "-2.0", "4.0", "0.1", "-3.75", "1000.0", "0x1p-20"]).into();
        }
        let choices =
            [self.random.u64(..9), self.random.u64(..70), self.random.u64(..), (1 << self.random.u32(..64)) - 1];
        format!("{:#x}ul", self.pick(&choices))
    }

    fn leaf(&mut self, kind: &'static str) -> String {
        let usable: Vec<_> =
            self.variables.iter().filter(|variable| variable.uniform || !self.uniform).cloned().collect();
        let same: Vec<_> = usable.iter().filter(|variable| variable.kind == kind).cloned().collect();
        let integers: Vec<_> = usable.into_iter().filter(|variable| !variable.kind.starts_with('f')).collect();
        match self.random.u8(..8) {
            0 => self.constant(kind),
            _ if !same.is_empty() => self.pick(&same).name,
            _ if kind.starts_with('f') => format!("f32(i16({})) / 16", self.pick(&integers).name),
            _ => self.pick(&integers).name,
        }
    }

    fn fill(&mut self, pattern: &str, kind: &'static str, depth: u32) -> String {
        let mut text = String::new();
        for letter in pattern.chars() {
            let operand = match letter {
                '$' => kind,
                '#' => self.pick(&INTEGERS),
                '@' => self.pick(&FLOATS),
                'T' => {
                    text += kind;
                    continue;
                }
                _ => {
                    text.push(letter);
                    continue;
                }
            };
            text += &self.expression(operand, depth);
        }
        text
    }

    fn expression(&mut self, kind: &'static str, depth: u32) -> String {
        let is_float = kind.starts_with('f');
        let pattern = match self.random.u8(..20) {
            choice if depth == 0 || choice < 3 => return format!("{kind}({})", self.leaf(kind)),
            3 => format!("{} ? $ : $", self.condition(depth - 1)),
            4 if self.in_phase && is_float => "T_of_bits(c.read<u64>(#))".into(),
            4 if self.in_phase => "c.read<T>(#)".into(),
            5 if self.in_phase && !is_float && !self.uniform => "c.read_shared<T>(#)".into(),
            6 if self.in_phase && !is_float && !self.uniform => "bits(array[u32(#) % 8])".into(),
            7 if self.in_phase && !is_float && !self.calls.is_empty() => {
                self.pick(self.calls).replace('N', &self.seed.to_string())
            }
            ..12 => self.pick(ARITHMETIC).into(),
            _ if !is_float => self.pick(ON_INTEGERS).into(),
            12..15 if kind != "f16" => self.pick(ON_WIDE_FLOATS).into(),
            _ => self.pick(ON_FLOATS).into(),
        };
        format!("{kind}({})", self.fill(&pattern, kind, depth - 1))
    }

    fn condition(&mut self, depth: u32) -> String {
        let kind = self.any_type();
        let pattern = self.pick(&[
            "$ < $",
            "$ <= $",
            "$ > $",
            "!($ >= $)",
            "$ != $",
            "# & 1",
            "(# & 3) == 1",
            "# & 2 && $ < $",
            "# & 1 || $ == $",
        ]);
        format!("({})", self.fill(pattern, kind, depth))
    }

    fn block(&mut self, depth: u32) -> String {
        (0..self.random.u8(1..3)).map(|_| self.statement(depth)).collect()
    }

    fn assignment(&mut self) -> String {
        let assignable: Vec<_> =
            self.variables.iter().filter(|variable| variable.name.starts_with('v')).cloned().collect();
        let Variable { name, kind, uniform } = self.pick(&assignable);
        self.uniform = uniform;
        let value = self.expression(kind, 3);
        self.uniform = false;
        // Keeping a trace of the old value stops errors from being overwritten.
        if kind.starts_with('f') {
            format!("trace += bits({name}); {name} = {value};\n")
        } else {
            format!("{name} ^= {value};\n")
        }
    }

    fn repetition(&mut self, depth: u32) -> String {
        self.uniform = self.random.bool();
        let counter = Variable { name: format!("turn{}", self.loops), kind: "u32", uniform: self.uniform };
        let head =
            format!("for (u32 {0} = 0, end = {1} % 5; {0} < end; {0}++)", counter.name, self.expression("u32", 1));
        self.uniform = false;
        self.variables.push(counter);
        self.loops += 1;
        let body = self.block(depth);
        self.loops -= 1;
        self.variables.pop();
        format!("{head} {{\n{body}}}\n")
    }

    fn statement(&mut self, depth: u32) -> String {
        match (self.random.u8(..16), depth.checked_sub(1)) {
            (0..2, Some(depth)) => format!("if {} {{\n{}}}\n", self.condition(1), self.block(depth)),
            (2, Some(depth)) => {
                format!("if {} {{\n{}}} else {{\n{}}}\n", self.condition(1), self.block(depth), self.block(depth))
            }
            (3..5, Some(depth)) => self.repetition(depth),
            (5, Some(_)) => {
                let [first, second, third] = [(); 3].map(|()| self.statement(0));
                format!(
                    "switch ({} % 4) {{\ncase 0: {first}case 1: {second}break;\ncase 2: {third}}}\n",
                    self.expression("u32", 1)
                )
            }
            (6..8, _) if self.loops > 0 => {
                format!("if {} {};\n", self.condition(1), self.pick(&["break", "continue", "return"]))
            }
            (8, _) => self.fill("array[u32(#) % 8] = $;\n", self.element, 1),
            (9, _) => self.fill("*c.own_shared ^= #;\n", "u64", 2),
            (10, _) if self.random.bool() => self.fill("c.add(#, #);\n", "u32", 1),
            _ => self.assignment(),
        }
    }

    /// A function of two arguments that is not inlined.
    fn function(&mut self, name: &str) -> String {
        let arguments =
            [("a", "u32"), ("b", "i64")].map(|(name, kind)| Variable { name: name.into(), kind, uniform: false });
        self.variables = arguments.into();
        let body = self.fill("# & 1 ? $ : $", "u64", 2);
        format!("CALLED u64 {name}{}(u32 a, i64 b) {{ return {body}; }}\n", self.seed)
    }

    fn declare(&mut self, index: usize) -> [String; 3] {
        let (kind, uniform) = (if index < 2 { "u32" } else { self.any_type() }, index.is_multiple_of(3));
        let name = format!("v{index}");
        let place = format!("{} + {}", if uniform { "c.group" } else { "c.thread" }, self.random.u8(..));
        let value = match kind {
            "f16" | "f32" | "f64" if self.random.bool() => format!("{kind}_of_bits(c.read<u64>({place}))"),
            "f16" | "f32" | "f64" => format!("f32(c.read<i16>({place})) / 64"),
            _ => format!("c.read<{kind}>({place})"),
        };
        self.variables.push(Variable { name: name.clone(), kind, uniform });
        [
            format!("{kind} {name};\n"),
            format!("{name} = {value};\n"),
            format!("c.output[{}] = bits({name});\n", index + 2),
        ]
    }
}

pub fn kernel(seed: u32) -> String {
    const DIRECT: &[&str] = &["leftN(#, #)", "rightN(#, #)"];
    const ANY: &[&str] = &["(# & 1 ? leftN : rightN)(#, #)", "recursive(# & 3, #)", "virtual_area(#, #)"];
    let mut random = Rng::with_seed(seed.into());
    let (calls, element) =
        (random.choice([&[], &[], DIRECT, ANY]).unwrap(), random.choice(["u8", "i16", "u32", "f32", "u64"]).unwrap());
    let mut generator =
        Generator { random, seed, variables: Vec::new(), element, in_phase: false, uniform: false, calls, loops: 0 };
    let functions =
        if calls.is_empty() { String::new() } else { generator.function("left") + &generator.function("right") };
    generator.variables.clear();
    let declared: Vec<_> = (0..7).map(|index| generator.declare(index)).collect();
    let [members, start, finish] = [0, 1, 2].map(|part| declared.iter().map(|lines| &*lines[part]).collect::<String>());
    generator.in_phase = true;
    let [first, second] = [(); 2].map(|()| (0..2).map(|_| generator.statement(3)).collect::<String>());
    format!(
        "{functions}struct Program{seed} {{\n{members}u64 trace;\n{element} array[8];\n\
         BOTH void start(const Context& c) {{\n{start}trace = 0;\n*c.own_shared = v1 * 0x9e3779b97f4a7c15;\n\
         for (u32 i = 0; i < 8; i++) array[i] = v1 >> i;\n}}\n\
         BOTH void first(const Context& c) {{\n*c.own_shared = c.thread;\n{first}}}\n\
         BOTH void second(const Context& c) {{\n{second}}}\n\
         BOTH void finish(const Context& c) {{\n{finish}c.output[0] = trace ^ *c.own_shared ^ c.shared[THREADS - 1 - c.thread];\n\
         for (u32 i = 0; i < 8; i++) trace = trace * 3 + bits(array[i]);\nc.output[1] = trace;\n}}\n\
         }};\nKERNEL(kernel{seed}, Program{seed})\n"
    )
}
