//! The shared connection to a device's driver, which is closed once the device is lost. The device's arrays may outlive
//! the driver.
//!
//! The next call to open a lost device first closes it, which is the only way to free its memory.

use super::driver::Driver;
use super::health::Health;
use crate::error::{Error, Result};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub struct Connection {
    driver: Mutex<Option<Arc<Driver>>>,
    pub health: Arc<Health>,
    /// Whether the machine has no driver at all.
    pub is_absent: bool,
}

impl Connection {
    pub fn new(driver: Driver) -> Self {
        Self { health: driver.health.clone(), driver: Mutex::new(Some(Arc::new(driver))), is_absent: false }
    }

    pub fn absent() -> Self {
        Self { health: Arc::default(), driver: Mutex::default(), is_absent: true }
    }

    fn slot(&self) -> MutexGuard<'_, Option<Arc<Driver>>> {
        self.driver.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the driver. Hold it for one call and no longer, because [`Self::close`] waits until nobody holds it.
    pub fn driver(&self) -> Result<Arc<Driver>> {
        self.health.check_alive()?;
        let lacking = || if self.is_absent { Error::NoVulkan } else { Error::DeviceLost("it has been closed".into()) };
        self.slot().clone().ok_or_else(lacking)
    }

    /// Gives all of a lost device's memory back to the card.
    pub fn close(&self) {
        let Some(mut shared) = self.slot().take() else { return };
        // Every call to a lost device fails at once, so other threads soon let go.
        loop {
            match Arc::try_unwrap(shared) {
                Ok(driver) => return driver.shut_down(),
                Err(still_shared) => shared = still_shared,
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
