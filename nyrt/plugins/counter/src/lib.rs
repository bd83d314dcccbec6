//! CounterBox, a sample plugin.

use nyash_plugin::{Args, Error, Method, PluginBox, Reply, export};

struct CounterBox {
    count: i64,
}

impl CounterBox {
    fn add(&mut self, amount: i64) -> Result<Reply, Error> {
        let count = self.count.checked_add(amount);
        self.count = count.ok_or_else(|| Error::Message("the count overflows".into()))?;
        Ok(Reply::Int(self.count))
    }
}

impl PluginBox for CounterBox {
    const METHODS: &[(&str, Method<Self>)] = &[
        ("inc", |counter, _| counter.add(1)),
        ("get", |counter, _| Ok(Reply::Int(counter.count))),
        ("add", |counter, args| counter.add(args.int(0)?)),
        ("isZero", |counter, _| Ok(Reply::Bool(counter.count == 0))),
        ("label", |counter, args| Ok(Reply::Text(format!("{}: {}", args.text(0)?, counter.count)))),
    ];

    fn birth(args: Args) -> Result<Self, Error> {
        Ok(CounterBox { count: if args.is_empty() { 0 } else { args.int(0)? } })
    }
}

export!(CounterBox);
