//! The comparisons, by the names that scalar and vector mnemonics share.

/// Expands `$make!(|a, b| test)` for the integer comparison named `$name`, inside `Some`.
macro_rules! integer_predicate {
    ($name:expr, $make:ident) => {
        match $name {
            "f" => Some($make!(|_a, _b| false.into())),
            "lt" => Some($make!(|a, b| a.lt(b))),
            "eq" => Some($make!(|a, b| a.eq(b))),
            "le" => Some($make!(|a, b| a.le(b))),
            "gt" => Some($make!(|a, b| a.gt(b))),
            "ne" | "lg" => Some($make!(|a, b| a.ne(b))),
            "ge" => Some($make!(|a, b| a.ge(b))),
            "t" => Some($make!(|_a, _b| true.into())),
            _ => None,
        }
    };
}

/// The same for floats. Names that start with `n`, and `u`, hold for a NaN.
macro_rules! float_predicate {
    ($name:expr, $make:ident) => {
        match $name {
            "f" => Some($make!(|_a, _b| false.into())),
            "lt" => Some($make!(|a, b| a.lt(b))),
            "eq" => Some($make!(|a, b| a.eq(b))),
            "le" => Some($make!(|a, b| a.float_le(b))),
            "gt" => Some($make!(|a, b| a.gt(b))),
            "lg" => Some($make!(|a, b| a.lt(b) | a.gt(b))),
            "ge" => Some($make!(|a, b| b.float_le(a))),
            "o" => Some($make!(|a, b| !(a.is_nan() | b.is_nan()))),
            "u" => Some($make!(|a, b| a.is_nan() | b.is_nan())),
            "nge" => Some($make!(|a, b| !b.float_le(a))),
            "nlg" => Some($make!(|a, b| !(a.lt(b) | a.gt(b)))),
            "ngt" => Some($make!(|a, b| !a.gt(b))),
            "nle" => Some($make!(|a, b| !a.float_le(b))),
            "neq" => Some($make!(|a, b| a.ne(b))),
            "nlt" => Some($make!(|a, b| !a.lt(b))),
            "t" | "tru" => Some($make!(|_a, _b| true.into())),
            _ => None,
        }
    };
}

pub(crate) use {float_predicate, integer_predicate};
