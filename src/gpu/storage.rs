//! A flat run of elements, which views share.
//!
//! An array is a storage and a layout. A storage has a bit for each element if any may be missing. It is resident, in
//! pieces; or a source, such as a file; or computed, as a packed copy of a view or a deferred result may be. The last
//! two come a portion at a time. The planner cuts a view into boxes that each lie in one piece or portion, so large
//! arrays and streamed files are one mechanism.

use super::context::Gpu;
use super::deferred::Deferred;
use super::device::Device;
use super::memory::{Cached, Unsettled};
use super::reader::Origin;
use super::resident::Resident;
use crate::error::{Error, Result};
use crate::host::Source;
use crate::shape::DType;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub struct Storage {
    pub device: Arc<Device>,
    pub dtype: DType,
    pub len: usize,
    pub masked: bool,
    /// Whether the processor may fold the storage. That holds for a file that was opened for a device that was not
    /// named, and for any source on a machine without a device.
    pub may_be_folded: bool,
    backing: Mutex<Backing>,
    /// A lock that is held while deferred work is done, so that the work is done once.
    settling: Mutex<()>,
}

struct Backing {
    origin: Origin,
    /// A copy of the elements on the device, if the origin is a source.
    cached: Option<Cached<Resident>>,
    /// The deferred result that a computed origin stands in for.
    deferred: Option<Deferred>,
}

impl Storage {
    pub fn new(gpu: &Gpu, dtype: DType, len: usize, masked: bool, origin: Origin) -> Self {
        let backing = Mutex::new(Backing { origin, cached: None, deferred: None });
        Self { device: gpu.device.clone(), dtype, len, masked, may_be_folded: false, backing, settling: Mutex::new(()) }
    }

    pub fn deferring(gpu: &Gpu, deferred: Deferred) -> Arc<Self> {
        let Deferred { dtype, len, masked, .. } = deferred;
        let storage = Arc::new(Self::new(gpu, dtype, len, masked, Origin::Computed(deferred.portions())));
        let has_memory = deferred.reservation.is_some();
        storage.backing().deferred = Some(deferred);
        if has_memory {
            gpu.device.allocator.backlog.add(Arc::<Self>::downgrade(&storage));
        }
        storage
    }

    pub fn deferred(&self) -> Option<Deferred> {
        self.backing().deferred.clone()
    }

    /// Does any deferred work, and lets go of its inputs.
    fn settle(&self, gpu: &Gpu) -> Result<()> {
        let _alone = self.settling.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(deferred) = self.deferred() {
            let origin = Origin::Resident(deferred.whole(gpu)?.into());
            *self.backing() = Backing { origin, cached: None, deferred: None };
        }
        Ok(())
    }

    fn backing(&self) -> MutexGuard<'_, Backing> {
        self.backing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does any deferred work that has reserved memory for its result. A streamed result stays deferred.
    pub fn settle_if_reserved(&self, gpu: &Gpu) -> Result<()> {
        if self.deferred().is_some_and(|deferred| deferred.reservation.is_some()) { self.settle(gpu) } else { Ok(()) }
    }

    /// Returns the quickest place to read from, which is the cached copy if there is one.
    pub fn origin(&self) -> Origin {
        let backing = self.backing();
        backing.cached.as_ref().and_then(Cached::get).map_or_else(|| backing.origin.clone(), Origin::Resident)
    }

    /// Returns the storage's source, unless the storage has been loaded for good or never had one.
    pub fn source(&self) -> Option<Arc<dyn Source>> {
        if let Origin::Source(source) = &self.backing().origin { Some(source.clone()) } else { None }
    }

    pub fn resident_bytes(&self) -> usize {
        match &*self.backing() {
            Backing { origin: Origin::Resident(resident), .. } => resident.reservation.bytes,
            Backing { deferred: Some(Deferred { reservation: Some(reservation), .. }), .. } => reservation.bytes,
            Backing { cached, .. } => cached.as_ref().map_or(0, Cached::bytes),
        }
    }

    /// Brings a source or a deferred result onto the device for good.
    #[cfg(feature = "plugin")]
    pub fn load(&self, gpu: &Gpu) -> Result<()> {
        self.settle(gpu)?;
        let origin = match self.origin() {
            Origin::Source(source) => {
                Origin::Resident(Resident::upload(gpu, self.dtype, self.len, self.masked, || source)?.into())
            }
            origin @ (Origin::Resident(_) | Origin::Computed(_) | Origin::Widened(_)) => origin,
        };
        *self.backing() = Backing { origin, cached: None, deferred: None };
        Ok(())
    }

    /// Caches a source on the device if it fits, and then returns what [`Self::origin`] does. A source that does not
    /// fit is left to be streamed.
    pub fn cached_origin(&self, gpu: &Gpu) -> Result<Origin> {
        self.settle_if_reserved(gpu)?;
        if let Some(streamed) = self.deferred() {
            streamed.work.prepare(gpu)?;
        }
        let origin = self.origin();
        let Origin::Source(source) = &origin else { return Ok(origin) };
        if self.len * self.dtype.bytes() > gpu.tuning().resident_file_bytes {
            return Ok(origin);
        }
        let resident = match Resident::upload(gpu, self.dtype, self.len, self.masked, || source.clone()) {
            Err(Error::OutOfMemory(_)) => return Ok(origin),
            uploaded => Arc::new(uploaded?),
        };
        self.backing().cached = resident.reservation.cache(&resident);
        Ok(Origin::Resident(resident))
    }
}

impl Unsettled for Storage {
    fn settle_now(&self) -> Result<()> {
        self.settle(&Gpu::on(self.device.clone()))
    }
}
