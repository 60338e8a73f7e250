//! What threads say to each other. Each pattern has no race, and a result that no order of threads can change.

use super::writer::{Cells, Scope, Waits, Writer};

/// Operations that give the same result in any order.
const COMMUTING: &[&str] = &["add", "add", "xor", "or", "and", "min", "max"];

impl Writer {
    /// A cell of the thread's team. No two threads get the same one.
    fn partner(&mut self, scope: Scope) -> String {
        let [first, place, size] = self.crew.team(scope);
        match self.random.u8(..4) {
            0 => format!("{first} + {place}"),
            1 => format!("{first} + {size} - 1 - {place}"),
            _ => format!("{first} + ({place} + {}) % {size}", self.pick(&[1, 7, 16, 32, 33, 64, 100])),
        }
    }

    /// A cell of the thread's team, which others may choose too.
    fn any_cell(&mut self, scope: Scope) -> String {
        let [first, _, size] = self.crew.team(scope);
        match self.random.u8(..4) {
            0 => first,
            1 => format!("{first} + t.v % {size}"),
            _ => self.partner(scope),
        }
    }

    fn sometimes(&mut self, statement: String) {
        let condition = if self.one_in(4) { self.condition() } else { "true" };
        self.step(format!("if ({condition}) {statement}"));
    }

    fn read(&mut self, cells: Cells, scope: Scope) {
        let index = self.any_cell(scope);
        let cell = self.at(cells, &index);
        self.sometimes(format!("t.v = mix(t.v, {cell});"));
    }

    /// Reads, or changes the cells in a way that the order of threads does not show in.
    fn access(&mut self, cells: Cells, scope: Scope) {
        let index = self.partner(scope);
        let (own, kind, order) = (self.at(cells, &index), cells.kind, format!("RELAXED, {}", self.atomic_scope(scope)));
        let has_atomics = matches!(kind, "u32" | "u64");
        let statement = match self.random.u8(..if has_atomics { 9 } else { 6 }) {
            0..3 => return self.read(cells, scope),
            3..5 => format!("{own} = widen(t.v);"),
            5 => format!("{own} += t.v;"),
            6 => {
                let operation = self.pick(&["exchange", "fetch_add", "fetch_max"]);
                format!("t.v = mix(t.v, __hip_atomic_{operation}(&{own}, {kind}(widen(t.v)), {order}));")
            }
            _ => {
                let (index, operation) = (self.any_cell(scope), self.pick(COMMUTING));
                format!("__hip_atomic_fetch_{operation}(&{}, {kind}(widen(t.v)), {order});", self.at(cells, &index))
            }
        };
        self.sometimes(statement);
    }

    fn atomic_scope(&mut self, scope: Scope) -> &'static str {
        self.pick(&["AGENT", "SYSTEM", if scope == Scope::Grid { "AGENT" } else { "WORKGROUP" }])
    }

    /// Some warps of a wave, or some waves, fall behind.
    pub fn dawdle(&mut self) {
        let (cells, condition) = (self.cells(Scope::Grid, "u32", 16), self.condition());
        let cell = self.at(cells, "t.v % 16");
        self.step(format!("for (u32 i = {condition} ? 3 + t.v % 4 : 0; i; i--) t.v = mix(t.v, {cell});"));
    }

    /// Accesses of any kind follow each other to the same cells, with a meeting between each two.
    pub fn share_cells(&mut self) {
        let (scope, kind) = (self.scope(), self.pick(&["u8", "u16", "u32", "u32", "u32", "u64"]));
        let cells = self.cells(scope, kind, self.crew.count());
        let repeats = self.one_in(4);
        if !cells.are_global() || self.one_in(2) {
            let index = self.partner(scope);
            let cell = self.at(cells, &index);
            self.step(format!("{cell} = widen(t.v);"));
        } else {
            self.access(cells, scope);
        }
        if repeats {
            let rounds = self.pick(&["2", "3", "2 + (alias != data)"]);
            self.line(format!("_Pragma(\"nounroll\") for (u32 round = 1; round <= {rounds}; round++) {{"));
            self.round = "round";
        }
        for _ in 0..self.random.u8(1..3) {
            self.meet(scope);
            if self.one_in(8) {
                self.dawdle();
            }
            self.access(cells, scope);
        }
        if repeats {
            self.line("}");
            self.round = "1";
        }
        if !cells.are_global() || self.one_in(2) {
            // After a barrier, no load is left that shows the lanes of a wave to be talking.
            let by_barrier = scope == Scope::Wave && self.crew.may_use_barriers && self.one_in(2);
            if by_barrier {
                self.line("BARRIER;")
            } else {
                self.meet(scope)
            }
            self.read(cells, scope);
        }
    }

    pub fn shuffle(&mut self) {
        let index = self.partner(Scope::Wave);
        self.step("t.held = t.v;");
        self.step(format!("t.v = mix(t.v, HELD_BY(({index}) * {}));", self.crew.stride));
    }

    /// A load at the kernel's start from a uniform address, which becomes a scalar load. The cell is then overwritten.
    pub fn take_uniform(&mut self) {
        let scope = self.scope();
        let cells = self.cells(Scope::Grid, "u32", self.crew.waves());
        let (index, writes) = match scope {
            Scope::Wave => (format!("UNIFORM({})", self.crew.wave_among(Scope::Grid).0), self.crew.leads_wave()),
            Scope::Workgroup => ("t.group".into(), "t.id == 0".into()),
            Scope::Grid => ("0".into(), "t.id + t.group == 0".into()),
        };
        let (source, target) = (self.at(cells, &index), self.at(cells, &index));
        self.step(format!("t.early = {source};"));
        self.meet(scope);
        self.step(format!("if ({writes}) {target} = t.v;"));
    }

    /// Each wave leaves a value and adds to a counter. The last to arrive sums them, so nobody waits.
    pub fn last_wave_sums(&mut self) {
        let scope = if self.crew.has_every_group && self.one_in(3) { Scope::Grid } else { Scope::Workgroup };
        let (protocol, (wave, waves)) = (self.protocol(scope), self.crew.wave_among(scope));
        let parts = self.cells(scope, "u32", self.crew.waves());
        let (counter, sum) = (self.counters(scope, 1), self.totals(scope, "u32", 1));
        let [own, each, counter, sum] =
            [(parts, &*wave), (parts, "i"), (counter, "0"), (sum, "0")].map(|(cells, index)| self.at(cells, index));
        let (leads, release, acquire) = (self.crew.leads_wave(), protocol.release(), protocol.acquire());
        let pragma = if waves > 8 { "_Pragma(\"nounroll\")" } else { "" };
        let total = format!("{pragma} for (u32 i = 0; i < {waves}; i++) sum = mix(sum, {each});");
        self.step(format!(
            "if ({leads}) {{ {own} = t.v; {release} if (__hip_atomic_fetch_add(&{counter}, 1, {}) == {waves} - 1) \
             {{ {acquire} u32 sum = 0; {total} {sum} = sum; }} }}",
            protocol.order()
        ));
    }

    /// A value is handed from wave to wave, in either direction, or from each workgroup to the next.
    pub fn chain(&mut self) {
        let is_across = self.crew.has_every_group && (self.crew.waits != Waits::ForAnyone || self.one_in(3));
        let scope = if is_across { Scope::Grid } else { Scope::Workgroup };
        let (leads, own, count, step) = match scope {
            Scope::Grid => ("t.id == 0".into(), "t.group".into(), self.crew.groups, "STEP"),
            _ if self.one_in(2) => (self.crew.leads_wave(), self.crew.wave(), self.crew.waves(), "STEP"),
            _ => {
                let from_last = format!("({} - {})", self.crew.waves() - 1, self.crew.wave());
                (self.crew.leads_wave(), from_last, self.crew.waves(), "STEP_BACKWARDS")
            }
        };
        let (protocol, flags) = (self.protocol(scope), self.counters(scope, count));
        let (values, before) = (self.cells(scope, "u32", self.crew.waves()), format!("{own} - 1"));
        let [own_flag, own_value, flag, value] =
            [(flags, &own), (values, &own), (flags, &before), (values, &before)].map(|(cells, at)| self.at(cells, at));
        let (wait, raise) = (protocol.wait_for(&flag, "1"), protocol.raise(&own_flag, "1"));
        self.sync_wave();
        self.line(format!(
            "{step} if ({leads}) {{ if ({own}) {{ {wait} t.v = mix(t.v, {value}); }} {own_value} = t.v; {raise} }}"
        ));
        self.sync_wave();
    }

    /// Each workgroup publishes a value, and waits for those of all before it.
    pub fn look_back(&mut self) {
        let (protocol, flags) = (self.protocol(Scope::Grid), self.counters(Scope::Grid, self.crew.groups));
        let values = self.cells(Scope::Grid, "u32", 1);
        let [own_flag, own_value, flag, value] = [(flags, "t.group"), (values, "t.group"), (flags, "i"), (values, "i")]
            .map(|(cells, index)| self.at(cells, index));
        self.step(format!("if (t.id == 0) {{ {own_value} = t.v; {} }}", protocol.raise(&own_flag, "1")));
        self.sync_wave();
        let (stride, count) = (self.crew.stride, self.crew.count());
        let (wait, sum) = (protocol.wait_for(&flag, "1"), format!("t.v = mix(t.v, {value});"));
        if self.one_in(2) {
            self.step(format!("for (u32 i = t.id / {stride}; i < t.group; i += {count}) {{ {wait} {sum} }}"));
        } else {
            let (leads, wait) = (self.crew.leads_wave(), protocol.wait_for_each(&flag, "t.group", "1"));
            self.step(format!("if ({leads}) {{ {wait} for (u32 i = 0; i < t.group; i++) {sum} }}"));
        }
        self.sync_wave();
    }

    /// One lane of each wave adds to a plain sum under a spin lock.
    pub fn lock(&mut self) {
        let scope = if self.one_in(2) { Scope::Workgroup } else { Scope::Grid };
        let (protocol, lock, sum) = (self.protocol(scope), self.counters(scope, 1), self.totals(scope, "u32", 1));
        let (lock, sum) = (self.at(lock, "0"), self.at(sum, "0"));
        let take = protocol.wait_while(&format!("__hip_atomic_exchange(&{lock}, 1, {})", protocol.order()));
        self.step(format!("if ({}) {{ {take} {sum} += t.v; {} }}", self.crew.leads_wave(), protocol.raise(&lock, "0")));
        self.sync_wave();
    }

    /// Atomics that need nothing of the other threads.
    pub fn count(&mut self) {
        let scope = if self.one_in(2) { Scope::Workgroup } else { Scope::Grid };
        let (kind, order) = (self.pick(&["u32", "u64"]), format!("RELAXED, {}", self.atomic_scope(scope)));
        let (totals, index) = (self.totals(scope, kind, 4), self.pick(&["0", "t.v % 4", "t.id % 4"]));
        let total = self.at(totals, index);
        let statement = if self.one_in(3) {
            // The tickets go to other threads each time, but each is drawn once.
            let counter = self.counters(scope, 1);
            let (ticket, total) =
                (format!("__hip_atomic_fetch_add(&{}, 1, {order})", self.at(counter, "0")), self.at(totals, "0"));
            format!("__hip_atomic_fetch_add(&{total}, {kind}(mix({ticket}, 0)), {order});")
        } else {
            format!("__hip_atomic_fetch_{}(&{total}, {kind}(widen(t.v)), {order});", self.pick(COMMUTING))
        };
        self.sometimes(statement);
    }

    /// A loop around a compare-and-swap, which may stop at a cap, or go on to use the value that it replaced.
    pub fn swap_in_loop(&mut self) {
        let scope = if self.one_in(2) { Scope::Workgroup } else { Scope::Grid };
        // Sums of these are exact in any order. The last are denormals.
        let (number, word, step) = self.pick(&[
            ("u32", "u32", "3"),
            ("float", "u32", "1.0f"),
            ("float", "u32", "0.5f"),
            ("double", "u64", "1.0"),
            ("float", "u32", "0x1p-149f"),
        ]);
        let (sums, index) = (self.totals(scope, word, 8), self.pick(&["t.id % 8", "t.v % 8", "t.id / 8 % 8"]));
        let (cell, order) = (self.at(sums, index), format!("RELAXED, {}", self.atomic_scope(scope)));
        let [old, expected] = ["old", "expected"].map(|name| format!("__builtin_bit_cast({number}, {name})"));
        let fits = format!("({old} < {} * {step})", self.pick(&[2, 5, 20]));
        let swap = format!(
            "expected = old; __hip_atomic_compare_exchange_strong(&{cell}, &old, \
             __builtin_bit_cast({word}, {expected} + {step}), RELAXED, {order});"
        );
        let body = match self.random.u8(..4) {
            0 => format!("do {{ {swap} }} while (old != expected);"),
            1 => format!("if {fits} do {{ {swap} }} while ((old != expected) & {fits});"),
            2 => format!("while {fits} {{ {swap} if (old == expected) break; }}"),
            // Whoever makes the first addition leaves a mark.
            _ => {
                let marks = self.totals(scope, "u32", 8);
                let mark = self.at(marks, index);
                format!(
                    "do {{ {swap} }} while (old != expected); if (!old) __hip_atomic_fetch_add(&{mark}, 1, {order});"
                )
            }
        };
        self.sometimes(format!("{{ {word} expected, old = PEEK(&{cell}, {order}); {body} }}"));
    }
}
