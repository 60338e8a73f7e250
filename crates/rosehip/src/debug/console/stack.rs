//! The focus: frames, threads, blocks and waves.

use anyhow::{Context, Result, bail, ensure};
use debug_protocol::{Answer, Coordinates, Frame, Motion, Place, Request, ThreadId, Viewpoint};

use super::listing::shortened;
use super::{Console, Flow, count};
use crate::debug::session::NOT_STOPPED;

pub const INACTIVE: &str =
    "The thread is inactive: this is where others of its wave are, in a branch that it has not taken.";

/// `blur at blur.hip:12`.
pub fn place(Place { pc, function, source }: &Place) -> String {
    source.as_ref().map_or_else(
        || format!("{function} at {pc:#x}"),
        |it| format!("{function} at {}:{}", shortened(&it.file), it.line),
    )
}

/// `blur (n=5) at blur.hip:12`.
pub fn described(Frame { place, arguments, .. }: &Frame, has_address: bool) -> String {
    let address = if has_address || place.source.is_none() { format!("{:#x} in ", place.pc) } else { String::new() };
    let source = place.source.as_ref().map(|it| format!(" at {}:{}", shortened(&it.file), it.line)).unwrap_or_default();
    let arguments =
        if place.function.ends_with(')') && place.source.is_none() { String::new() } else { format!(" ({arguments})") };
    format!("{address}{}{arguments}{source}", place.function)
}

pub fn numbered(number: usize, frame: &Frame) -> String {
    format!("#{number:<2} {}", described(frame, false))
}

fn coordinates(text: &str) -> Result<[u32; 3]> {
    let with_commas = Vec::from_iter(text.split([' ', ',', '(', ')']).filter(|word| !word.is_empty())).join(",");
    settings::coordinates(&with_commas).with_context(|| format!("\"{text}\" is no index, such as 3 or 3,1."))
}

impl Console {
    pub(super) fn selected_frame(&mut self) -> Result<Frame> {
        let (frames, _) = self.session.stack(self.session.focus)?;
        frames.into_iter().nth(self.session.focus.frame).context("No frame selected.")
    }

    pub(super) fn backtrace(&mut self, text: &str) -> Result<Flow> {
        ensure!(self.session.stop().is_some(), "No stack.");
        let (most, (frames, _)) =
            (if text.is_empty() { usize::MAX } else { count(text)? as usize }, self.session.stack(self.session.focus)?);
        frames.iter().enumerate().take(most).for_each(|(number, frame)| self.say(numbered(number, frame)));
        if frames.len() > most {
            self.say("(More stack frames follow...)");
        }
        Ok(Flow::Done)
    }

    /// `choose` gets the frames, and gives the number of one.
    fn select(&mut self, thread: Option<ThreadId>, choose: impl FnOnce(&[Frame]) -> Result<usize>) -> Result<Flow> {
        let (frames, is_active) = self.session.stack(Viewpoint { thread, frame: 0 })?;
        let number = choose(&frames)?;
        let frame = frames.get(number).with_context(|| format!("No frame at level {number}."))?;
        if thread != self.session.focus.thread {
            thread.inspect(|thread| self.say(format_args!("[Switching to {thread}]")));
        }
        self.session.focus = Viewpoint { thread, frame: number };
        self.shown = (thread, frames.len() - number, frame.place.function.clone());
        self.say(numbered(number, frame));
        self.show_line(&frame.place);
        if !is_active {
            self.say(INACTIVE);
        }
        Ok(Flow::Done)
    }

    pub(super) fn frame(&mut self, text: &str) -> Result<Flow> {
        let Viewpoint { thread, frame } = self.session.focus;
        self.select(thread, |_| if text.is_empty() { Ok(frame) } else { Ok(count(text)? as usize) })
    }

    pub(super) fn climb(&mut self, text: &str, is_up: bool) -> Result<Flow> {
        let (Viewpoint { thread, frame }, count) = (self.session.focus, count(text)? as usize);
        self.select(thread, |frames| match is_up {
            true if frame + 1 >= frames.len() => bail!("Initial frame selected; you can't go up."),
            true => Ok((frame + count).min(frames.len() - 1)),
            false if frame == 0 => bail!("Bottom (innermost) frame selected; you can't go down."),
            false => Ok(frame.saturating_sub(count)),
        })
    }

    pub(super) fn focus(&mut self, text: &str, names_block: bool) -> Result<Flow> {
        let stop = self.session.stop().context(NOT_STOPPED)?;
        let mut target =
            self.session.focus.thread.context("The kernel runs as compiled code, which has no threads to look at.")?;
        if text.is_empty() {
            self.say(format!("[Current thread is {target} of kernel {}]", stop.kernel));
            return Ok(Flow::Done);
        }
        let (block, thread) = if names_block { text.split_once("thread").unwrap_or((text, "")) } else { ("", text) };
        for (text, index) in
            [(block, &mut target.block), (thread, &mut target.thread)].into_iter().filter(|it| !it.0.is_empty())
        {
            *index = coordinates(text.trim())?;
        }
        if self.session.ask_at(Viewpoint { thread: Some(target), frame: 0 }, Request::Stack)? == Answer::ToCome {
            let flow = self.go("", Motion::Fetch(target))?;
            self.say("That thread had not begun. It runs up to here, while the live waves wait.");
            return Ok(flow);
        }
        self.select(Some(target), |frames| Ok(frames.iter().position(|frame| frame.is_own).unwrap_or(0)))
    }

    pub(super) fn waves(&mut self) -> Result<Flow> {
        let Answer::Waves(waves) = self.session.ask(Request::Waves)? else { bail!(NOT_STOPPED) };
        let has_focus = |wave: &debug_protocol::Wave| self.session.focus.thread.is_some_and(|it| wave.has(it));
        let mut rows = vec![["", "Block", "Wave", "Threads", "Active", "State", "Where"].map(String::from)];
        rows.extend(waves.iter().map(|wave| {
            let [first, last] =
                [wave.threads.first(), wave.threads.last()].map(|it| Coordinates(it.copied().unwrap_or_default()));
            let (star, block) =
                (if has_focus(wave) { "*" } else { "" }.to_owned(), Coordinates(wave.spokesman.block).to_string());
            [
                star,
                block,
                wave.index.to_string(),
                format!("{first} to {last}"),
                wave.active.to_string(),
                wave.state.clone(),
                place(&wave.place),
            ]
        }));
        let widths: [_; 7] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
        for row in rows {
            self.say(
                Vec::from_iter(row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")))
                    .join("  ")
                    .trim_end(),
            );
        }
        Ok(Flow::Done)
    }
}
