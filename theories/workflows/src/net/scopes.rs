//! The moves of scopes, and of activities with boundary events.

use std::sync::Arc;

use super::{Move, Net, Place, Purpose, Urgency};
use crate::element::Element;
use crate::graph::{Catch, Cause, Handler, Id, Scope};

impl Net<'_> {
    pub(super) fn scope(&mut self, scope: &Scope, to: Place) -> Place {
        let first =
            self.model.actions(scope.handlers.first().map_or(scope.body, |handler| handler.body)).first().map(|s| s.1);
        let at = first.map_or(&self.places[to].at, |action| &action.at).clone();
        let ways_on =
            Vec::from_iter(scope.handlers.iter().map(|handler| (handler.cause != Cause::Aside).then_some(to)));
        self.handled(&at, (scope.body, Some(scope.end), to), &scope.handlers, &ways_on)
    }

    /// `ways_on` has where each handler leads. One that leads nowhere stays in the scope, which waits for it.
    pub(super) fn handled(
        &mut self,
        at: &Arc<Element>,
        (body, end, to): (Id, Option<Catch>, Place),
        handlers: &[Handler],
        ways_on: &[Option<Place>],
    ) -> Place {
        let is_log = self.purpose == Purpose::Log;
        // A scope's own compensation handler does not lead on to what follows the scope.
        let way_on = |(handler, way): (&Handler, &Option<Place>)| {
            way.filter(|_| handler.cause != Cause::Undoing || end.is_none())
        };
        let ways_on = Vec::from_iter(handlers.iter().zip(ways_on).map(way_on));
        let mut entries = Vec::from_iter(handlers.iter().zip(&ways_on).map(|(handler, way)| match way {
            None if is_log && handler.cause == Cause::Undoing => {
                let done = self.flow("after", at);
                Some(self.enter(handler.body, done))
            }
            _ => way.map(|way| self.enter(handler.body, way)),
        }));
        let blocks = || [body].into_iter().chain(handlers.iter().map(|handler| handler.body));
        let leaving = Vec::from_iter(blocks().map(|block| self.leaving(block)));
        let all_but = |block: usize| {
            Vec::from_iter(leaving.iter().enumerate().filter(|each| each.0 != block).flat_map(|each| each.1).copied())
        };
        let timers = self
            .timers(handlers.iter().filter(|handler| handler.cause == Cause::Interrupt).map(|handler| handler.body));

        let starts = self.area(|net, area| {
            let (watch, done) = (net.flow("watching", at), net.flow("ending", at));
            net.expiries.extend(timers.iter().map(|&timer| (watch, timer)));
            net.watches.push(watch);
            let (mut starts, mut awaited) = (vec![watch, net.enter(body, done)], vec![done, watch]);
            for (number, handler) in handlers.iter().enumerate() {
                match (handler.cause, entries[number]) {
                    (Cause::Undoing, Some(entry)) if is_log => net.undoings.push(entry),
                    (Cause::Fault | Cause::Interrupt, Some(entry)) => {
                        let landing = Move { clears: Some(area), sets: all_but(number + 1), ..Move::new([], [entry]) };
                        let urgency = if handler.cause == Cause::Fault { Urgency::Fault } else { Urgency::Due };
                        let preempts = handler.cause == Cause::Interrupt;
                        net.add_on_event(
                            Move { takes: vec![watch], urgency, preempts, ..landing.clone() },
                            handler.body,
                        );
                        net.landings.insert(handler.catch, Move { loops: net.loops, ..landing });
                    }
                    (_, entry) => {
                        let ready = net.flow("ready for", at);
                        let back = if is_log { net.flow("after", at) } else { ready };
                        awaited.extend((entry.is_none() && !is_log).then_some(ready));
                        let entry = *entries[number].get_or_insert_with(|| net.enter(handler.body, back));
                        // In a log it may come again at once. For the analysis, one at a time is enough.
                        let gives = if is_log { vec![ready, entry] } else { vec![entry] };
                        net.add_on_event(
                            Move { urgency: Urgency::Optional, ..Move::new([ready], gives) },
                            handler.body,
                        );
                        starts.push(ready);
                    }
                }
            }
            net.watches.pop();
            net.add(Move { clears: Some(area), sets: all_but(0), ..Move::new(awaited, [to]) });
            net.landings.extend(end.map(|end| (end, Move { clears: Some(area), ..Move::new([], [to]) })));
            starts
        });
        self.leading_to("entering", at, Move::new([], starts))
    }
}
