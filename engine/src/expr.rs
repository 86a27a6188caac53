//! Arithmetic and comparisons. Every value is an `i64` while it is computed with.

/// A variable's number within its rule.
pub(crate) type Var = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Functor {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
    Binomial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    pub fn holds(self, left: i64, right: i64) -> bool {
        match self {
            Comparison::Equal => left == right,
            Comparison::NotEqual => left != right,
            Comparison::Less => left < right,
            Comparison::LessOrEqual => left <= right,
            Comparison::Greater => left > right,
            Comparison::GreaterOrEqual => left >= right,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Expr {
    Constant(i64),
    Var(Var),
    Call(Functor, Box<[Expr; 2]>),
    /// Wraps to 32 bits, as Soufflé's `number` does.
    Narrow(Box<Expr>),
}

impl Expr {
    /// `None` is a division by zero.
    #[inline]
    pub fn eval(&self, value_of: &impl Fn(Var) -> i64) -> Option<i64> {
        match self {
            Expr::Constant(value) => Some(*value),
            Expr::Var(var) => Some(value_of(*var)),
            _ => self.eval_compound(value_of),
        }
    }

    fn eval_compound(&self, value_of: &impl Fn(Var) -> i64) -> Option<i64> {
        let (functor, left, right) = match self {
            Expr::Call(functor, arguments) => (functor, arguments[0].eval(value_of)?, arguments[1].eval(value_of)?),
            Expr::Narrow(wide) => return wide.eval(value_of).map(|value| i64::from(value as i32)),
            _ => return self.eval(value_of),
        };
        Some(match functor {
            Functor::Add => left.wrapping_add(right),
            Functor::Subtract => left.wrapping_sub(right),
            Functor::Multiply => left.wrapping_mul(right),
            Functor::Divide | Functor::Remainder if right == 0 => return None,
            Functor::Divide => left.wrapping_div(right),
            Functor::Remainder => left.wrapping_rem(right),
            Functor::Min => left.min(right),
            Functor::Max => left.max(right),
            Functor::Binomial => binomial(left, right),
        })
    }

    pub fn vars(&self) -> Vec<Var> {
        match self {
            Expr::Constant(_) => Vec::new(),
            Expr::Var(var) => vec![*var],
            Expr::Call(_, arguments) => arguments.iter().flat_map(Expr::vars).collect(),
            Expr::Narrow(wide) => wide.vars(),
        }
    }

    pub fn can_fail(&self) -> bool {
        match self {
            Expr::Constant(_) | Expr::Var(_) => false,
            Expr::Call(Functor::Divide | Functor::Remainder, _) => true,
            Expr::Call(_, arguments) => arguments.iter().any(Expr::can_fail),
            Expr::Narrow(wide) => wide.can_fail(),
        }
    }

    pub fn rename(&self, to: &impl Fn(Var) -> Var) -> Expr {
        match self {
            Expr::Constant(value) => Expr::Constant(*value),
            Expr::Var(var) => Expr::Var(to(*var)),
            Expr::Call(functor, arguments) => {
                Expr::Call(*functor, Box::new(arguments.each_ref().map(|a| a.rename(to))))
            }
            Expr::Narrow(wide) => Expr::Narrow(Box::new(wide.rename(to))),
        }
    }
}

/// Saturates where other arithmetic wraps: it serves as a threshold, which a wrap would make easy to reach.
fn binomial(n: i64, k: i64) -> i64 {
    const MOST: i64 = i32::MAX as i64;
    if k < 0 || k > n {
        return 0;
    }
    let mut ways = 1_i64;
    for taken in 0..k.min(n - k) {
        ways = ways.saturating_mul(n - taken) / (taken + 1);
        if ways >= MOST {
            return MOST;
        }
    }
    ways
}

/// A comparison, or an equality that gives a variable its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Test(Comparison, Expr, Expr),
    Bind(Var, Expr),
}

impl Step {
    /// What a comparison can do once the `bound` variables have values, if anything.
    pub fn ready(comparison: Comparison, left: &Expr, right: &Expr, bound: &impl Fn(Var) -> bool) -> Option<Step> {
        let known = |expr: &Expr| expr.vars().into_iter().all(bound);
        match (comparison, left, right) {
            _ if known(left) && known(right) => Some(Step::Test(comparison, left.clone(), right.clone())),
            (Comparison::Equal, Expr::Var(var), value) | (Comparison::Equal, value, Expr::Var(var)) if known(value) => {
                Some(Step::Bind(*var, value.clone()))
            }
            _ => None,
        }
    }

    pub fn can_fail(&self) -> bool {
        match self {
            Step::Test(_, left, right) => left.can_fail() || right.can_fail(),
            Step::Bind(_, value) => value.can_fail(),
        }
    }
}
