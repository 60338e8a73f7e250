//! Who has written something, and watching who will.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use debug_protocol::{Answer, ThreadId, Viewpoint};
use device::Segment;

use super::{Refusal, Result, Stopped};
use crate::places;
use crate::stores::{Span, StoreLog, Writer};
use crate::watch::Watch;

impl Stopped<'_> {
    pub(super) fn watch(&self, viewpoint: Viewpoint, number: u32, expression: &str) -> Result<Answer> {
        let watch = self.in_scope(viewpoint, |scope, thread| {
            let watch = Watch::new(number, expression, scope, thread).map_err(Refusal)?;
            watch.read(thread)?;
            Ok(watch)
        })?;
        let list = if watch.span.segment == Segment::Global { &self.run.debugger.watches } else { &self.run.watches };
        list.lock().push(Arc::new(watch));
        Ok(Answer::Done)
    }

    pub(super) fn who_wrote(&self, viewpoint: Viewpoint, expression: &str) -> Result<Answer> {
        let span = self.in_scope(viewpoint, |scope, thread| {
            let term = scope.parse(expression)?.referent();
            let address = term.value(thread)?.address()?;
            thread.read(address, &mut [0])?;
            Ok(Span::new(address, term.ty.bytes, thread))
        })?;
        let (words, place) = match self.last_writer(&span) {
            Writer::Thread(_, store, _) if store.site == [0; _] => ("was last written by `set var`".to_owned(), None),
            Writer::Thread(facts, store, lane) => {
                let thread = ThreadId {
                    block: store.block,
                    thread: facts.geometry.thread_of(store.block, store.wave.into(), lane),
                };
                let sites = store.site.into_iter().take_while(|&site| site != 0);
                let frames: Vec<_> =
                    sites.flat_map(|site| facts.kernel.code.frames_at(site.into(), 0).into_iter().rev()).collect();
                let launch = if Arc::ptr_eq(&facts, &self.run.facts) {
                    String::new()
                } else {
                    format!(" of an earlier launch of {}", facts.kernel.name())
                };
                (
                    format!("was last written by {thread}{launch}"),
                    frames.iter().find(|it| it.is_own()).or(frames.first()).map(places::of_frame),
                )
            }
            Writer::Host(words) => (words.to_owned(), None),
            Writer::Nobody => ("has not been written in this block".to_owned(), None),
            Writer::Unseen(kernel) => {
                let kernel = symbols::demangled(&kernel);
                (
                    format!(
                        "has not been written in this launch. Before it, {kernel} ran unwatched. To see its stores, `watch` this and `run` again"
                    ),
                    None,
                )
            }
            Writer::Forgotten => ("has not been written as far back as the debugger has seen".to_owned(), None),
        };
        Ok(Answer::Writer(format!("{expression} {words}"), place))
    }

    fn last_writer(&self, span: &Span) -> Writer {
        let (logs, before) = (self.run.logs.lock(), self.history.time_of_cursor());
        let live: Vec<_> = logs.live.values().map(|log| log.lock()).collect();
        let all = || live.iter().map(|log| &**log).chain([&logs.ended]);
        let horizon = all().filter_map(|log: &StoreLog| log.horizon).max();
        let last = all().filter_map(|log| log.last(span, before)).max_by_key(|(store, _)| store.time);
        match last.filter(|(store, _)| Some(store.time) > horizon) {
            Some((store, lane)) => Writer::Thread(self.run.facts.clone(), store, lane),
            // Stores to the stack are seen only while the launch is recorded.
            None if horizon.is_some() || !self.run.is_awake.load(Relaxed) || span.segment == Segment::Scratch => {
                Writer::Forgotten
            }
            None if span.segment == Segment::Lds => Writer::Nobody,
            None => self.run.debugger.deeds.lock().last_writer(span),
        }
    }
}
