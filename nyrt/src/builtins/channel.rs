//! Channel. Only compiled code can create an Option, so the prelude wraps each value when it is sent,
//! and supplies `None`.

use super::prelude::*;
use super::string::validate_count;
use crate::future::{Future, FutureStatus};
use crate::task::Channel;

entries! {
    /// A [channel](concurrency.md#channels) that queues up to `capacity` values, by default 0.
    ChannelNew: Constructor("Channel") [] () -> [Container(ClassId::CHANNEL, &[])] FRESH
        = Native::new(Channel::new(0));
    /// A negative `capacity` raises ValueError.
    ChannelNewBuffered: Constructor("Channel") [] (capacity: Int)
        -> [Container(ClassId::CHANNEL, &[])] RAISES FRESH
        = Native::new(Channel::new(validate_count("new Channel", capacity)?));
    /// A future that finishes when the value is queued or taken. Raises TypeError for null, and
    /// StateError if the channel is closed.
    ChannelSend: Method(CHANNEL) ["send"] (channel: Native<Channel>, value: Any) -> [Object(ClassId::FUTURE)];
    /// A future of `Some(value)`, or of `None` once the channel is closed and empty.
    ChannelRecv: Method(CHANNEL) ["recv"] (channel: Native<Channel>) -> [Object(ClassId::FUTURE)];
    /// Sends the value if that needs no wait, and returns whether it did.
    ChannelTrySend: Method(CHANNEL) ["try_send"] (channel: Native<Channel>, value: Any) -> [Bool];
    /// `Some(value)` if one can be received without a wait, and otherwise `None`.
    ChannelTryRecv: Method(CHANNEL) ["try_recv"] (channel: Native<Channel>) -> [Any];
    /// Wakes every waiter, and returns a finished future. Queued values can still be received.
    ChannelClose: Method(CHANNEL) ["close"] (channel: Native<Channel>)
        -> [Container(ClassId::FUTURE, &[Null])] IO FRESH = {
            channel.close();
            Future::new(FutureStatus::Ready, Owned::NULL)
        };
    /// `await channel.send(value)`, without the future.
    ChannelAwaitSend: Global ["nyash.channel.send"] (channel: Native<Channel>, value: Any) -> [Null];
    /// `await channel.recv()`, without the future.
    ChannelAwaitRecv: Global ["nyash.channel.recv"] (channel: Native<Channel>) -> [Any];
    /// Like `nyash.channel.recv`, but returns the value itself, or null for `None`.
    ChannelNext: Global ["nyash.channel.next"] (channel: Native<Channel>) -> [Any];

    /// Returns a future of null.
    ChannelStartSend: Internal [] (channel: Native<Channel>, item: Stored)
        -> [Container(ClassId::FUTURE, &[Null])] RAISES IO = channel.start_send(item)?;
    /// Returns a future of the next item, or of `end_marker`.
    ChannelStartReceive: Internal [] (channel: Native<Channel>, end_marker: Any)
        -> [Container(ClassId::FUTURE, &[ContentOf(0), Arg(1)])] IO = Channel::start_receive(channel, end_marker);
    /// Returns whether `item` was sent without a wait.
    ChannelOffer: Internal [] (channel: Native<Channel>, item: Stored) -> [Bool] IO
        = channel.try_send(item).is_none();
    /// Returns the next item, or null if that needs a wait.
    ChannelPoll: Internal [] (channel: Native<Channel>) -> [Null, ContentOf(0)] IO = channel.try_receive();
    /// Waits until `item` has been sent.
    ChannelPut: Internal [] (channel: Native<Channel>, item: Stored) -> [Null] RAISES IO SUSPENDS
        = channel.send(item)?;
    /// Waits for the next item. Returns null once the channel is closed and empty.
    ChannelTake: Internal [] (channel: Native<Channel>) -> [Null, ContentOf(0)] RAISES IO SUSPENDS
        = channel.receive()?;
}
