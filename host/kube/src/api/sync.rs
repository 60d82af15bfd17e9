//! Access to the state that watches share with their readers.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::watch::Receiver;

/// Waits for the next change. If the sender is gone, it waits for ever.
pub async fn changed<T>(receiver: &mut Receiver<T>) {
    if receiver.changed().await.is_err() {
        std::future::pending().await
    }
}

/// Waits until `condition` is true of the value. If the sender goes first, it waits for ever.
pub async fn until<T>(receiver: &mut Receiver<T>, condition: impl FnMut(&T) -> bool) {
    let closed = receiver.wait_for(condition).await.is_err();
    if closed {
        std::future::pending().await
    }
}

/// Locks `mutex` even if it is poisoned. Use it only where no panic can leave the value half changed.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
