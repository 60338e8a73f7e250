//! Launching a graph on a stream for each of its branches, so that nothing but its edges orders its nodes.

use crate::Result;
use crate::stream::{Point, Stream};

/// The streams of an executable graph's branches, besides the one that launches it.
#[derive(Default)]
pub(super) struct Branches(Vec<Stream>);

impl Branches {
    /// `steps` gives for each step the earlier ones that it waits for, and `run` submits one to a stream.
    pub fn launch<'a>(
        &mut self,
        stream: &Stream,
        steps: impl Iterator<Item = &'a [usize]>,
        run: impl Fn(usize, &Stream) -> Result,
    ) -> Result {
        self.0.retain(|branch| branch.gpu == stream.gpu);
        let start = stream.end();
        // These are the branch and the end of each step, and the last step of each branch.
        let (mut placed, mut lasts) = (Vec::<(usize, Point)>::new(), Vec::new());
        let outcome = steps.enumerate().try_for_each(|(index, after)| {
            let continued = after.iter().find(|&&earlier| lasts[placed[earlier].0] == earlier);
            let branch = continued.map_or(lasts.len(), |&earlier| placed[earlier].0);
            let own = if branch == 0 { *stream } else { self.stream(stream, branch - 1) };
            let others = after.iter().map(|&earlier| placed[earlier]).filter(|&(other, _)| other != branch);
            others.map(|(_, end)| end).chain(after.is_empty().then_some(start)).for_each(|point| own.wait_for(point));
            let outcome = run(index, &own);
            placed.push((branch, own.end()));
            lasts.resize(lasts.len().max(branch + 1), index);
            lasts[branch] = index;
            outcome
        });
        lasts.iter().skip(1).for_each(|&last| stream.wait_for(placed[last].1));
        outcome
    }

    fn stream(&mut self, beside: &Stream, index: usize) -> Stream {
        self.0.resize_with(self.0.len().max(index + 1), || Stream::unordered(beside.gpu));
        self.0[index]
    }
}
