//! Events, and their times as the host's.

use std::time::{Duration, Instant};

use crate::driver::{Event, Result, Stream, cuda, output};

/// The driver gives the time between two events as an f32, so times are taken from an event that is never far away.
const FARTHEST_ANCHOR_MILLISECONDS: f32 = 1000.0;

#[derive(Default)]
pub struct Clock {
    anchor: Option<(Event, Instant)>,
    spare: Vec<Event>,
}

impl Clock {
    pub fn record(&mut self, stream: Stream) -> Result<Event> {
        let event = self.spare.pop().map_or_else(|| output(|event| (cuda().cuEventCreate)(event, 0)), Ok)?;
        (cuda().cuEventRecord)(event, stream).check().map(|()| event)
    }

    pub fn discard(&mut self, event: Event) {
        self.spare.push(event);
    }

    /// Takes an event that has been reached.
    pub fn time_of(&mut self, event: Event) -> Result<Instant> {
        let Some((anchor, then)) = self.anchor else { return Ok(self.anchor.insert((event, Instant::now())).1) };
        let milliseconds = output(|time| (cuda().cuEventElapsedTime)(time, anchor, event))?;
        let distance = Duration::from_secs_f64(f64::from(milliseconds.abs()) / 1000.0);
        let time = if milliseconds < 0.0 { then - distance } else { then + distance };
        if milliseconds > FARTHEST_ANCHOR_MILLISECONDS {
            self.anchor = Some((event, time));
            self.discard(anchor);
        } else {
            self.discard(event);
        }
        Ok(time)
    }
}
