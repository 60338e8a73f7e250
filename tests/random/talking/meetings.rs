//! The ways to order what some threads have done before what others do next.

use super::writer::{Scope, Waits, Writer};

/// How the atomics of one conversation release and acquire: by themselves, or with fences beside them.
#[derive(Clone, Copy)]
pub struct Protocol {
    scope: &'static str,
    fence: Option<&'static str>,
    pause: &'static str,
    polls_by_adding: bool,
}

impl Protocol {
    /// The last arguments of an atomic.
    pub fn order(self) -> String {
        format!("{}, {}", if self.fence.is_some() { "RELAXED" } else { "SEQ_CST" }, self.scope)
    }

    pub fn release(self) -> String {
        self.fence.map_or(String::new(), |scope| format!("FENCE(RELEASE, \"{scope}\");"))
    }

    pub fn acquire(self) -> String {
        self.fence.map_or(String::new(), |scope| format!("FENCE(ACQUIRE, \"{scope}\");"))
    }

    pub fn poll(self, flag: &str) -> String {
        if self.polls_by_adding {
            format!("PEEK_BY_ADDING(&{flag}, {})", self.order())
        } else {
            format!("PEEK(&{flag}, {})", self.order())
        }
    }

    pub fn raise(self, flag: &str, value: &str) -> String {
        format!("{} RAISE(&{flag}, {value}, {});", self.release(), self.order())
    }

    pub fn arrive(self, counter: &str) -> String {
        format!("{} __hip_atomic_fetch_add(&{counter}, 1, {});", self.release(), self.order())
    }

    pub fn wait_while(self, condition: &str) -> String {
        format!("while ({condition}) {}; {}", self.pause, self.acquire())
    }

    pub fn wait_for(self, flag: &str, value: &str) -> String {
        self.wait_while(&format!("{} < {value}", self.poll(flag)))
    }

    /// For each of the first `count` flags in turn, in one loop. `flag` is indexed by `i`.
    pub fn wait_for_each(self, flag: &str, count: &str, value: &str) -> String {
        format!("for (u32 i = 0; i < {count};) i += {} >= {value}; {}", self.poll(flag), self.acquire())
    }
}

impl Writer {
    pub fn protocol(&mut self, scope: Scope) -> Protocol {
        let scopes = [("SYSTEM", ""), ("AGENT", "agent"), ("AGENT", "agent"), ("WORKGROUP", "workgroup")];
        let (scope, fence) = if scope < Scope::Grid && self.one_in(2) { scopes[3] } else { self.pick(&scopes[..3]) };
        let pause = if self.one_in(4) { "SLEEP" } else { "" };
        Protocol { scope, fence: self.one_in(2).then_some(fence), pause, polls_by_adding: self.one_in(4) }
    }

    pub fn sync_wave(&mut self) {
        self.line("SYNC_WAVE;");
    }

    /// No thread of the scope goes on until all have come.
    pub fn meet(&mut self, scope: Scope) {
        let barriers = self.crew.may_use_barriers;
        match scope {
            Scope::Wave => self.sync_wave(),
            Scope::Workgroup if barriers && (self.crew.waits != Waits::ForAnyone || self.one_in(3)) => {
                self.line("BARRIER;")
            }
            Scope::Grid if barriers && self.one_in(2) => self.meet_through_first_thread(),
            _ => self.meet_by_waves(scope),
        }
    }

    /// Each wave adds to a counter, or raises a flag of its own.
    fn meet_by_waves(&mut self, scope: Scope) {
        let (protocol, (wave, waves), round) = (self.protocol(scope), self.crew.wave_among(scope), self.round);
        let (arrival, wait) = if waves <= 16 && self.one_in(2) {
            let flags = self.counters(scope, waves);
            let (own, each) = (self.at(flags, &wave), self.at(flags, "i"));
            (protocol.raise(&own, round), protocol.wait_for_each(&each, &waves.to_string(), round))
        } else {
            let counter = self.counters(scope, 1);
            let counter = self.at(counter, "0");
            (protocol.arrive(&counter), protocol.wait_for(&counter, &format!("{round} * {waves}")))
        };
        let leads = self.crew.leads_wave();
        let waits = if protocol.polls_by_adding || self.one_in(2) { &leads } else { "true" };
        self.sync_wave();
        self.step(format!("if ({leads}) {{ {arrival} }}"));
        self.sync_wave();
        self.step(format!("if ({waits}) {{ {wait} }}"));
        self.sync_wave();
    }

    /// Thread 0 speaks for its workgroup. The others wait at a barrier, or hear through LDS what it has seen.
    fn meet_through_first_thread(&mut self) {
        let (protocol, counter) = (self.protocol(Scope::Grid), self.counters(Scope::Grid, 1));
        let (counter, all) = (self.at(counter, "0"), format!("{} * {}", self.round, self.crew.groups));
        self.line("BARRIER;");
        self.step(format!("if (t.id == 0) {{ {} }}", protocol.arrive(&counter)));
        if self.one_in(2) {
            self.step(format!("if (t.id == 0) {{ {} }}", protocol.wait_for(&counter, &all)));
            self.line("BARRIER;");
        } else {
            let seen = self.counters(Scope::Workgroup, 1);
            let (seen, poll, acquire) = (self.at(seen, "0"), protocol.poll(&counter), protocol.acquire());
            self.step(format!(
                "do {{ BARRIER; if (t.id == 0) {{ {seen} = {poll} >= {all}; {acquire} }} BARRIER; }} while (!{seen});"
            ));
        }
    }
}
