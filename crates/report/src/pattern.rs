//! The patterns of suppressions and of `--kernel`.

/// It holds the parts between its stars.
#[derive(Debug)]
pub struct Pattern(Vec<String>);

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self(text.split('*').map(str::to_owned).collect())
    }

    /// Anywhere within `name`, except that a number is not cut short: `a.hip:1` is not `a.hip:12`.
    pub fn matches(&self, name: &str) -> bool {
        let is_digit = |character: char| character.is_ascii_digit();
        let after = |text: &'_ str, part: &String| {
            let ends = text.match_indices(part.as_str()).map(|(start, _)| start + part.len());
            ends.into_iter().find(|&end| !(part.ends_with(is_digit) && text[end..].starts_with(is_digit)))
        };
        self.0.iter().try_fold(name, |rest, part| Some(&rest[after(rest, part)?..])).is_some()
    }
}
