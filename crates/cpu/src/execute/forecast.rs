//! How long the rest of a launch will take in the interpreter. Threads wait for the compiler on the strength of that.

/// A launch's first batches decode its code, and any batch may have pages to fault in, which takes a hundred times as
/// long as a short workgroup. So only a pace that several batches in a row have kept counts.
#[derive(Default)]
pub struct Forecast {
    /// The nanoseconds for a workgroup in the last batches, or zero before there were so many.
    paces: [u64; 3],
}

impl Forecast {
    /// Takes the pace of another batch, and gives the time for so many more workgroups.
    pub fn after(&mut self, nanos_each: u64, workgroups: u64) -> u64 {
        self.paces = [self.paces[1], self.paces[2], nanos_each];
        self.paces.into_iter().fold(u64::MAX, u64::min).saturating_mul(workgroups)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lasting_pace_is_projected() {
        let mut forecast = Forecast::default();
        let paces = [900, 40, 5, 700, 6, 50, 60, 70];
        assert_eq!(paces.map(|pace| forecast.after(pace, 10)), [0, 0, 50, 50, 50, 60, 60, 500]);
    }
}
