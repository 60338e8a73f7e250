//! The names of instructions.

macro_rules! mnemonics {
    ($($name:ident)*) => {
        /// A mnemonic, without its encoding suffix. Generations that spell an operation differently have a variant each.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum Op {
            $($name),*
        }

        impl Op {
            /// In alphabetical order, which is also that of their values.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }

        static NAMES: [&str; Op::COUNT] = [$(stringify!($name)),*];
    };
}

include!("generated/mnemonics.rs");

impl Op {
    pub const COUNT: usize = Self::ALL.len();

    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }
}
