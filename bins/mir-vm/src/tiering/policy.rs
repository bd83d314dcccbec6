//! Decides when to compile, and what.

use std::str::FromStr;
use std::time::{Duration, Instant};

use super::profile::{FunctionProfile, Site, SiteState};

/// The interpreted instructions that justify compiling one instruction. Compiling it takes several
/// times as long as these did, but code that has run this long usually runs much longer.
const WORK_PER_COMPILED_INSTRUCTION: u64 = 2_000;
/// The fixed cost of a request, expressed as a size.
const REQUEST_OVERHEAD_SIZE: u64 = 50;
/// The interpreted instructions that justify starting the compiler.
const WORK_BEFORE_FIRST_REQUEST: u64 = 2_000_000;
/// The first requests take several milliseconds, and slow the interpreter if the two threads share a
/// physical core. A shorter run would not repay that.
const TIME_BEFORE_FIRST_REQUEST: Duration = Duration::from_millis(16);
/// The interpreter's top speed. It bounds the estimated work, which is too high for a long function
/// that returns early.
const MAX_WORK_PER_NANOSECOND: u64 = 4;
/// A callee is compiled with its caller if it has done this fraction of the work that it would need.
const CALLEE_DISCOUNT: u64 = 32;
/// An enclosing site that has run this often is expected to run again soon.
const MIN_REPEAT_COUNT: u64 = 4;
/// A loop that does this much work each time that it starts amortises the switch of tiers.
const MIN_STANDALONE_LOOP_WORK: u64 = 4_000;
/// Cranelift's time and memory grow faster than the size of a function.
pub const MAX_REGION_SIZE: u64 = 30_000;
const MAX_INTERVAL: u32 = 2_048;
/// The countdown of a site whose code is being compiled.
const POLL_INTERVAL: u32 = 16;

/// When to switch from the interpreter to compiled code. The modes other than `Adaptive` are for
/// testing, and wait for the compiler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TierUp {
    /// Compiles hot code in the background.
    #[default]
    Adaptive,
    /// Compiles every function before it runs.
    Eager,
    /// Compiles, enters and bypasses code at points that this seed determines.
    Random(u64),
}

#[derive(Debug, thiserror::Error)]
#[error("invalid NYASH_TIER_UP value {0:?}: expected adaptive, eager or random:SEED")]
pub struct InvalidTierUpError(String);

impl TierUp {
    /// Returns the mode that `NYASH_TIER_UP` selects.
    pub fn from_environment() -> Result<Self, InvalidTierUpError> {
        std::env::var_os("NYASH_TIER_UP")
            .map_or(Ok(Self::Adaptive), |text| text.to_string_lossy().parse())
    }

    /// Returns the countdown that the code generator gives every counter.
    pub fn initial_countdown(self) -> u32 {
        if self == Self::Adaptive { 3 } else { 0 }
    }
}

impl FromStr for TierUp {
    type Err = InvalidTierUpError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "adaptive" => Ok(Self::Adaptive),
            "eager" => Ok(Self::Eager),
            _ => (text.strip_prefix("random:").and_then(|seed| seed.parse().ok()))
                .map(Self::Random)
                .ok_or_else(|| InvalidTierUpError(text.into())),
        }
    }
}

pub struct Policy {
    mode: TierUp,
    random: fastrand::Rng,
    /// The work of all sites.
    total_work: u64,
    start_time: Instant,
}

fn compute_required_work(site: &Site) -> u64 {
    (site.region_size + REQUEST_OVERHEAD_SIZE) * WORK_PER_COMPILED_INSTRUCTION
}

fn is_compilable(site: &Site) -> bool {
    matches!(site.state, SiteState::Interpreted) && site.region_size <= MAX_REGION_SIZE
}

impl Policy {
    pub fn new(mode: TierUp) -> Self {
        let seed = if let TierUp::Random(seed) = mode { seed } else { 0 };
        Self {
            mode,
            random: fastrand::Rng::with_seed(seed),
            total_work: 0,
            start_time: Instant::now(),
        }
    }

    pub fn is_adaptive(&self) -> bool {
        self.mode == TierUp::Adaptive
    }

    /// Adds the executions since the previous expiry to `site`.
    pub fn record_expiry(&mut self, site: &mut Site) {
        let previous_work = site.estimate_work();
        site.execution_count += 1 + u64::from(site.interval.max(self.mode.initial_countdown()));
        self.total_work += site.estimate_work() - previous_work;
    }

    /// Returns the next countdown of `site`.
    pub fn choose_interval(&self, site: &Site) -> u32 {
        match site.state {
            SiteState::Rejected => u32::MAX,
            SiteState::Compiled(_) => 0,
            _ if !self.is_adaptive() => 0,
            SiteState::Requested => POLL_INTERVAL.min(site.execution_count as u32 / 8),
            SiteState::Interpreted => site.execution_count.min(MAX_INTERVAL.into()) as u32,
        }
    }

    /// Returns the site to compile now that the counter of site `index` has expired, if any.
    pub fn choose_site(&mut self, profile: &mut FunctionProfile, index: usize) -> Option<usize> {
        if !is_compilable(&profile.sites[index]) {
            return None;
        }
        match self.mode {
            TierUp::Adaptive => self.choose_hot_site(profile, index),
            TierUp::Eager => Some(index),
            TierUp::Random(_) => {
                let draw = self.random.u8(..16);
                if draw == 0 {
                    profile.sites[index].state = SiteState::Rejected;
                }
                (draw > 10).then_some(index)
            }
        }
    }

    /// Prefers an enclosing site that repeats to a loop with few iterations, which would switch tiers
    /// often. If the interpreter does not get there soon, a later expiry chooses a site further in.
    fn choose_hot_site(&self, profile: &mut FunctionProfile, index: usize) -> Option<usize> {
        let sites = &profile.sites;
        let required_work = compute_required_work(&sites[index]) << sites[index].deferral_count;
        if self.total_work < WORK_BEFORE_FIRST_REQUEST
            || sites[index].estimate_work() < required_work
            || self.start_time.elapsed()
                < Duration::from_nanos(required_work / MAX_WORK_PER_NANOSECOND)
                    .max(TIME_BEFORE_FIRST_REQUEST)
        {
            return None;
        }
        let get_parent_if_brief = |&inner: &usize| {
            sites[inner].parent.filter(|&outer| {
                profile.estimate_nested_work(inner)
                    < MIN_STANDALONE_LOOP_WORK * sites[outer].execution_count
            })
        };
        let enclosing = || std::iter::successors(Some(index), get_parent_if_brief).skip(1);
        let is_about_to_be_compiled = |outer: usize| {
            matches!(sites[outer].state, SiteState::Requested)
                && sites[outer].execution_count >= MIN_REPEAT_COUNT
        };
        if enclosing().any(is_about_to_be_compiled) {
            return None;
        }
        let outermost = enclosing()
            .filter(|&outer| {
                is_compilable(&sites[outer]) && sites[outer].execution_count >= MIN_REPEAT_COUNT
            })
            .filter(|&outer| {
                sites[outer].region_size <= 8 * (sites[index].region_size + REQUEST_OVERHEAD_SIZE)
            })
            .last();
        profile.sites[index].deferral_count += u32::from(outermost.is_some());
        Some(outermost.unwrap_or(index))
    }

    /// Returns `true` if a request should include a function that the requested code calls.
    pub fn includes_callee(&mut self, callee: &FunctionProfile) -> bool {
        is_compilable(&callee.sites[0])
            && match self.mode {
                TierUp::Adaptive => {
                    callee.estimate_interpreted_work() * CALLEE_DISCOUNT
                        >= compute_required_work(&callee.sites[0])
                }
                TierUp::Eager => true,
                TierUp::Random(_) => self.random.bool(),
            }
    }

    /// Returns `true` if the interpreter should run this execution of a site that has code.
    #[inline]
    pub fn bypasses_code(&mut self) -> bool {
        matches!(self.mode, TierUp::Random(_)) && self.random.u8(..4) == 0
    }
}
