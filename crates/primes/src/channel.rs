//! A bounded channel whose code is shared by all types of message.
//!
//! The standard channel is 20 KB of code for each type, so here it carries only a signal.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;

pub struct End<T, Signals>(Arc<Mutex<VecDeque<T>>>, Signals);
type Sender<T> = End<T, mpsc::SyncSender<()>>;
type Receiver<T> = End<T, mpsc::Receiver<()>>;

pub fn channel<T>(bound: usize) -> (Sender<T>, Receiver<T>) {
    let (messages, (sender, receiver)) = (Arc::default(), mpsc::sync_channel(bound));
    (End(Arc::clone(&messages), sender), End(messages, receiver))
}

impl<T> Sender<T> {
    /// Waits for room, and returns whether the receiver still listens.
    pub fn send(&self, message: T) -> bool {
        self.0.lock().push_back(message);
        self.1.send(()).is_ok()
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        End(Arc::clone(&self.0), self.1.clone())
    }
}

impl<T> Receiver<T> {
    /// Waits for the next message. There is none once every sender is gone.
    pub fn recv(&self) -> Option<T> {
        self.1.recv().ok()?;
        self.0.lock().pop_front()
    }
}
