//! An editor's breakpoints, which it sends a whole list at a time.

use anyhow::{Result, ensure};
use debug_protocol::{Answer, Location, Request, Trigger};
use serde_json::{Value, json};

use super::{Adapter, list, number, text};
use crate::debug::session::Point;

impl Adapter<'_> {
    pub(super) fn described(&self, point: &Point, why_pending: &str) -> Value {
        let mut body = json!({"id": point.breakpoint.number, "verified": point.places.is_some()});
        match point.places.as_ref().map(|places| places.iter().find_map(|place| place.source.as_ref())) {
            Some(Some(source)) => body["line"] = (source.line + self.first_line).saturating_sub(1).into(),
            Some(None) => {}
            None => (body["reason"], body["message"]) = ("pending".into(), why_pending.into()),
        }
        body
    }

    pub(super) fn set_points(&mut self, command: &str, arguments: &Value) -> Result<Value> {
        let file = (command == "setBreakpoints").then(|| text(&arguments["source"], "path")).transpose()?;
        let trigger = |wanted: &Value| {
            Ok(match (file, command) {
                (Some(file), _) => {
                    let line = u32::try_from(number(wanted, "line")?)?.saturating_add(1 - self.first_line);
                    (Trigger::Arrival(Location::Line { file: Some(file.to_owned()), line }), format!("{file}:{line}"))
                }
                (_, "setFunctionBreakpoints") => text(wanted, "name")
                    .map(|it| (Trigger::Arrival(Location::Function(it.to_owned())), it.to_owned()))?,
                _ => text(wanted, "dataId").map(|it| (Trigger::Change(it.to_owned()), it.to_owned()))?,
            })
        };
        let wanted = list(arguments, "breakpoints")?;
        let triggers = wanted.iter().map(trigger).collect::<Result<Vec<_>>>()?;
        let owner = format!("{command} {}", file.unwrap_or_default());
        let mut old: Vec<_> =
            self.points.extract_if(.., |(list, _)| *list == owner).map(|(_, number)| number).collect();
        let mut answers = Vec::new();
        for (wanted, (trigger, words)) in wanted.iter().zip(triggers) {
            let answer = self.keep_or_add(wanted, trigger, &words, &mut old).map(|(point, why)| {
                self.points.push((owner.clone(), point.breakpoint.number));
                self.described(&point, &why)
            });
            answers.push(
                answer.unwrap_or_else(
                    |why| json!({"id": self.console.session.take_number(), "verified": false, "reason": "failed", "message": format!("{why:#}")}),
                ),
            );
        }
        old.into_iter().for_each(|number| _ = self.console.session.remove(number));
        Ok(json!({"breakpoints": answers}))
    }

    /// A point among `old` that has not changed stays, so that a watchpoint keeps its address.
    fn keep_or_add(
        &mut self,
        wanted: &Value,
        trigger: Trigger,
        words: &str,
        old: &mut Vec<u32>,
    ) -> Result<(Point, String)> {
        let given = |name: &str| wanted[name].as_str().filter(|text| !text.trim().is_empty());
        ensure!(
            given("hitCondition").or(given("logMessage")).is_none(),
            "Hit counts and log messages are not supported."
        );
        ensure!(given("accessType").is_none_or(|kind| kind == "write"), "Only writes can be watched.");
        let (condition, session) = (given("condition").map(str::to_owned), &mut self.console.session);
        let is_same = |it: &&Point| {
            old.contains(&it.breakpoint.number)
                && (&it.breakpoint.trigger, &it.breakpoint.condition) == (&trigger, &condition)
        };
        match session.points.iter().find(is_same).cloned() {
            Some(point) => {
                old.retain(|&number| number != point.breakpoint.number);
                Ok((point, String::new()))
            }
            None => session.add(trigger, words, condition, false),
        }
    }

    pub(super) fn data_breakpoint_info(&mut self, arguments: &Value) -> Result<Value> {
        let name = text(arguments, "name")?;
        let (viewpoint, expression) = match arguments["variablesReference"].as_u64().filter(|&reference| reference > 0)
        {
            Some(reference) => self.child(reference, name)?,
            None => (self.viewpoint_of_frame(arguments)?, name.to_owned()),
        };
        let request = Request::Evaluate { expression: format!("&({expression})"), format: None, number: None };
        Ok(match self.console.session.ask_at(viewpoint, request) {
            Ok(Answer::Variables(found)) if found.iter().all(|it| !it.value.starts_with('<')) => {
                // The watchpoint is set in the focused thread and frame.
                self.console.session.focus = viewpoint;
                json!({"dataId": expression, "description": expression, "accessTypes": ["write"]})
            }
            other => {
                json!({"dataId": null, "description": other.err().map_or_else(|| "It is not in memory.".to_owned(), |why| why.to_string())})
            }
        })
    }
}
