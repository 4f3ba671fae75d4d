// A Vulkan layer under which a software driver looks like a discrete card, and fails like one.
//
// Variables of the environment describe the card:
//   CARD_MIB            its memory
//   CARD_IS_INTEGRATED  it is an integrated GPU
//   CARD_OVERSUBSCRIBES it never refuses memory
//   CARD_HAS_BUDGET     it has VK_EXT_memory_budget
//   CARD_NONCONFORMANT  it gives conformance version 0
//   CARD_BINDINGS       the storage buffers that a kernel may have
//
// Files in CARD_FOLDER make things happen to it:
//   full                while it exists, all new memory is refused
//   crowded             while it exists, other programs have three quarters of the budget
//   reset-in-wait       the next submission never ends, and waiting for it reports a lost device
//   reset-in-submit     the next submission reports a lost device
//   calls               while it exists, it gains a line for each new buffer, submission, wait, and dispatch with its workgroups
//   drop-dispatch       the next dispatch is left out
//   cut                 while it exists, each dispatch loses half of its workgroups
//   ignore              while it exists, each submission runs nothing, and is reported as finished
//   cut-one, ignore-one the same for only one, after as many as the number in the file
//   drop-copies         the same for the fills and copies of one command buffer, as when only that one fails
//
// It writes the most memory that has been in use, in bytes, to the file `peak` there.
//
// If it is preloaded too, files act as on FUSE with direct_io: a read into the card's memory fails, and `calls` says so.
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <vulkan/vk_layer.h>
#include <vulkan/vulkan.h>

#define INSTANCE_CALLS(EACH)                                                                                           \
    EACH(EnumerateDeviceExtensionProperties)                                                                           \
    EACH(GetPhysicalDeviceProperties)                                                                                  \
    EACH(GetPhysicalDeviceProperties2)                                                                                 \
    EACH(GetPhysicalDeviceMemoryProperties)                                                                            \
    EACH(GetPhysicalDeviceMemoryProperties2)
#define DEVICE_CALLS(EACH)                                                                                             \
    EACH(AllocateMemory)                                                                                               \
    EACH(MapMemory)                                                                                                    \
    EACH(FreeMemory)                                                                                                   \
    EACH(CreateBuffer)                                                                                                 \
    EACH(GetBufferMemoryRequirements)                                                                                  \
    EACH(QueueSubmit)                                                                                                  \
    EACH(WaitSemaphores)                                                                                               \
    EACH(GetSemaphoreCounterValue)                                                                                     \
    EACH(BeginCommandBuffer)                                                                                           \
    EACH(CmdFillBuffer)                                                                                                \
    EACH(CmdCopyBuffer)                                                                                                \
    EACH(CmdDispatch)

// The calls of the driver below. There is one driver, so one table serves every device.
static struct {
#define MEMBER(name) PFN_vk##name name;
    INSTANCE_CALLS(MEMBER)
    DEVICE_CALLS(MEMBER)
    PFN_vkGetInstanceProcAddr instance_call;
    PFN_vkGetDeviceProcAddr device_call;
    VkInstance instance;
} below;

static unsigned long long number(const char *variable, unsigned long long otherwise) {
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static void path_of(const char *name, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%s", getenv("CARD_FOLDER"), name);
}

static bool is_so(const char *condition) {
    char path[PATH_MAX];
    path_of(condition, path);
    return access(path, F_OK) == 0;
}

// True once for each time that the file is made.
static bool is_due(const char *event) {
    char path[PATH_MAX];
    path_of(event, path);
    return unlink(path) == 0;
}

// Counts the number in a file down, and is true once, when that was 0.
static bool is_due_after_others(const char *event) {
    char path[PATH_MAX];
    path_of(event, path);
    FILE *file = fopen(path, "r+");
    if (!file) return false;
    unsigned others = 0;
    bool must_wait = fscanf(file, "%u", &others) == 1 && others > 0;
    rewind(file);
    if (must_wait) fprintf(file, "%u ", others - 1);
    fclose(file);
    return !must_wait && is_due(event);
}

static void note_call(const char *call) {
    if (!is_so("calls")) return;
    char path[PATH_MAX];
    path_of("calls", path);
    FILE *file = fopen(path, "a");
    if (!file) abort();
    fprintf(file, "%s\n", call);
    fclose(file);
}

static void *chained(void *chain, VkStructureType type) {
    VkBaseOutStructure *link = chain;
    while (link && link->sType != type) link = link->pNext;
    return link;
}

// What the card says it is.

static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice physical, const char *layer, uint32_t *count,
                                                   VkExtensionProperties *extensions) {
    if (layer || !getenv("CARD_HAS_BUDGET")) return below.EnumerateDeviceExtensionProperties(physical, layer, count, extensions);
    // The caller has asked for the count first, so it has room for one more than the driver gives.
    VkResult result = below.EnumerateDeviceExtensionProperties(physical, layer, count, extensions);
    if (extensions) extensions[*count] = (VkExtensionProperties){VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, 1};
    *count += 1;
    return result;
}

static void disguise(VkPhysicalDeviceProperties *properties) {
    uint32_t *bindings = &properties->limits.maxPerStageDescriptorStorageBuffers;
    *bindings = (uint32_t)number("CARD_BINDINGS", *bindings);
    properties->limits.minStorageBufferOffsetAlignment = 256;
    properties->deviceType = getenv("CARD_IS_INTEGRATED") ? VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU : VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties) {
    below.GetPhysicalDeviceProperties(physical, properties);
    disguise(properties);
}

static void GetPhysicalDeviceProperties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *properties) {
    below.GetPhysicalDeviceProperties2(physical, properties);
    disguise(&properties->properties);
    VkPhysicalDeviceDriverProperties *driver = chained(properties->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
    if (driver && getenv("CARD_NONCONFORMANT")) driver->conformanceVersion.major = 0;
}

// Its memory. As on a card with a resizable BAR, the host can map it, and wgpu then stages its uploads there.

enum { CARD_HEAP, HOST_HEAP, HEAPS };
enum { CARD_TYPE, MAPPED_CARD_TYPE, HOST_TYPE, TYPES };

typedef struct Allocation {
    VkDeviceMemory memory;
    VkDeviceSize bytes;
    const char *mapped;
    struct Allocation *next;
} Allocation;

static pthread_mutex_t memory_lock = PTHREAD_MUTEX_INITIALIZER;
static Allocation *allocations;
static VkDeviceSize in_use, peak;

static VkDeviceSize capacity(void) { return number("CARD_MIB", 1024) << 20; }

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties *memory) {
    (void)physical;
    const VkMemoryPropertyFlags mapped = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    *memory = (VkPhysicalDeviceMemoryProperties){
        .memoryTypeCount = TYPES,
        .memoryTypes = {[CARD_TYPE] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, CARD_HEAP},
                        [MAPPED_CARD_TYPE] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | mapped, CARD_HEAP},
                        [HOST_TYPE] = {mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, HOST_HEAP}},
        .memoryHeapCount = HEAPS,
        .memoryHeaps = {[CARD_HEAP] = {capacity(), VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, [HOST_HEAP] = {1ull << 34, 0}},
    };
}

static void GetPhysicalDeviceMemoryProperties2(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties2 *memory) {
    GetPhysicalDeviceMemoryProperties(physical, &memory->memoryProperties);
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget =
        chained(memory->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
    if (!budget) return;
    pthread_mutex_lock(&memory_lock);
    budget->heapBudget[CARD_HEAP] = is_so("crowded") ? capacity() / 4 : capacity();
    budget->heapUsage[CARD_HEAP] = in_use;
    pthread_mutex_unlock(&memory_lock);
}

static VkResult CreateBuffer(VkDevice device, const VkBufferCreateInfo *info, const VkAllocationCallbacks *callbacks, VkBuffer *buffer) {
    note_call("buffer");
    return below.CreateBuffer(device, info, callbacks, buffer);
}

static void GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *requirements) {
    below.GetBufferMemoryRequirements(device, buffer, requirements);
    requirements->memoryTypeBits = (1u << TYPES) - 1;
}

static void note_allocation(VkDeviceMemory memory, VkDeviceSize bytes) {
    Allocation *allocation = malloc(sizeof *allocation);
    if (!allocation) abort();
    *allocation = (Allocation){memory, bytes, NULL, allocations};
    allocations = allocation;
    in_use += bytes;
    if (in_use <= peak) return;
    peak = in_use;
    char path[PATH_MAX];
    path_of("peak", path);
    FILE *file = fopen(path, "w");
    if (!file) abort();
    fprintf(file, "%llu", (unsigned long long)peak);
    fclose(file);
}

static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *wanted, const VkAllocationCallbacks *callbacks,
                               VkDeviceMemory *memory) {
    // The driver below has one type.
    VkMemoryAllocateInfo real = *wanted;
    real.memoryTypeIndex = 0;
    if (wanted->memoryTypeIndex == HOST_TYPE) return below.AllocateMemory(device, &real, callbacks, memory);

    pthread_mutex_lock(&memory_lock);
    bool fits = in_use + wanted->allocationSize <= capacity() || getenv("CARD_OVERSUBSCRIBES");
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (fits && !is_so("full")) result = below.AllocateMemory(device, &real, callbacks, memory);
    if (result == VK_SUCCESS) note_allocation(*memory, wanted->allocationSize);
    pthread_mutex_unlock(&memory_lock);
    return result;
}

static VkResult MapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size, VkMemoryMapFlags flags,
                          void **start) {
    VkResult result = below.MapMemory(device, memory, offset, size, flags, start);
    pthread_mutex_lock(&memory_lock);
    for (Allocation *each = allocations; each && result == VK_SUCCESS; each = each->next)
        if (each->memory == memory) each->mapped = (const char *)*start - offset;
    pthread_mutex_unlock(&memory_lock);
    return result;
}

ssize_t pread64(int file, void *into, size_t count, off_t position) {
    const char *start = into;
    bool is_on_card = false;
    pthread_mutex_lock(&memory_lock);
    for (const Allocation *each = allocations; each; each = each->next)
        is_on_card |= each->mapped && start >= each->mapped && start < each->mapped + each->bytes;
    pthread_mutex_unlock(&memory_lock);
    if (!is_on_card) return syscall(SYS_pread64, file, into, count, position);
    note_call("refused read");
    errno = EFAULT;
    return -1;
}

static void FreeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *callbacks) {
    pthread_mutex_lock(&memory_lock);
    Allocation **link = &allocations;
    while (*link && (*link)->memory != memory) link = &(*link)->next;
    Allocation *freed = *link;
    if (freed) {
        in_use -= freed->bytes;
        *link = freed->next;
        free(freed);
    }
    pthread_mutex_unlock(&memory_lock);
    below.FreeMemory(device, memory, callbacks);
}

// Resets. A device that is made after one works, and all those before it stay lost.

static _Atomic(VkDevice) newest_device;
static _Atomic enum { WORKING, HUNG, LOST } newest_state;

// Dispatchable objects of one device start with the same pointer.
static bool is_newest(const void *object) { return *(void *const *)object == *(void *const *)newest_device; }

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *submissions, VkFence fence) {
    note_call("submission");
    if (!is_newest(queue)) return VK_ERROR_DEVICE_LOST;
    if (is_due("reset-in-wait")) newest_state = HUNG;
    if (is_due("reset-in-submit")) newest_state = LOST;
    if (newest_state == LOST) return VK_ERROR_DEVICE_LOST;
    if (newest_state == HUNG) return VK_SUCCESS;
    if (!is_so("ignore") && !is_due_after_others("ignore-one")) return below.QueueSubmit(queue, count, submissions, fence);
    // wgpu submits one batch at a time. This one keeps its semaphores.
    if (count != 1) abort();
    VkSubmitInfo hollow = *submissions;
    hollow.commandBufferCount = 0;
    return below.QueueSubmit(queue, 1, &hollow, fence);
}

static bool is_lost(VkDevice device) { return !is_newest(device) || newest_state == LOST; }

static VkResult WaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *wait, uint64_t timeout) {
    note_call("wait");
    if (is_newest(device) && newest_state == HUNG) {
        // The system's watchdog takes a moment.
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
        newest_state = LOST;
    }
    return is_lost(device) ? VK_ERROR_DEVICE_LOST : below.WaitSemaphores(device, wait, timeout);
}

static VkResult GetSemaphoreCounterValue(VkDevice device, VkSemaphore semaphore, uint64_t *value) {
    return is_lost(device) ? VK_ERROR_DEVICE_LOST : below.GetSemaphoreCounterValue(device, semaphore, value);
}

static void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    char call[32];
    snprintf(call, sizeof call, "dispatch %u", x * y * z);
    note_call(call);
    if (is_so("cut") || is_due_after_others("cut-one")) x /= 2;
    if (!is_due("drop-dispatch")) below.CmdDispatch(commands, x, y, z);
}

// The command buffer that the thread has last recorded a fill or a copy in, and whether those are left out.
static _Thread_local VkCommandBuffer copying;
static _Thread_local bool drops_copies;

static bool is_dropped(VkCommandBuffer commands) {
    if (commands != copying) drops_copies = is_due_after_others("drop-copies");
    copying = commands;
    return drops_copies;
}

static VkResult BeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info) {
    if (commands == copying) copying = VK_NULL_HANDLE;
    return below.BeginCommandBuffer(commands, info);
}

static void CmdCopyBuffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count, const VkBufferCopy *regions) {
    if (!is_dropped(commands)) below.CmdCopyBuffer(commands, from, to, count, regions);
}

static void CmdFillBuffer(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size, uint32_t word) {
    if (!is_dropped(commands)) below.CmdFillBuffer(commands, buffer, offset, size, word);
}

// The loader's chain of layers.

static VkResult CreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *callbacks, VkInstance *instance) {
    VkLayerInstanceCreateInfo *link = chained((void *)info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    while (link->function != VK_LAYER_LINK_INFO) link = chained((void *)link->pNext, link->sType);
    below.instance_call = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;

    VkResult result = ((PFN_vkCreateInstance)below.instance_call(NULL, "vkCreateInstance"))(info, callbacks, instance);
    if (result != VK_SUCCESS) return result;
    below.instance = *instance;
#define LOAD_FROM_INSTANCE(name) below.name = (PFN_vk##name)below.instance_call(*instance, "vk" #name);
    INSTANCE_CALLS(LOAD_FROM_INSTANCE)
    return result;
}

static VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info, const VkAllocationCallbacks *callbacks,
                             VkDevice *device) {
    VkLayerDeviceCreateInfo *link = chained((void *)info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    while (link->function != VK_LAYER_LINK_INFO) link = chained((void *)link->pNext, link->sType);
    PFN_vkVoidFunction create = link->u.pLayerInfo->pfnNextGetInstanceProcAddr(below.instance, "vkCreateDevice");
    below.device_call = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;

    VkResult result = ((PFN_vkCreateDevice)create)(physical, info, callbacks, device);
    if (result != VK_SUCCESS) return result;
    newest_device = *device;
    newest_state = WORKING;
#define LOAD_FROM_DEVICE(name) below.name = (PFN_vk##name)below.device_call(*device, "vk" #name);
    DEVICE_CALLS(LOAD_FROM_DEVICE)
    return result;
}

#define OFFER(call)                                                                                                    \
    if (strcmp(name, "vk" #call) == 0 || strcmp(name, "vk" #call "KHR") == 0) return (PFN_vkVoidFunction)call;

PFN_vkVoidFunction card_device_call(VkDevice device, const char *name) {
    if (strcmp(name, "vkGetDeviceProcAddr") == 0) return (PFN_vkVoidFunction)card_device_call;
    DEVICE_CALLS(OFFER)
    return below.device_call(device, name);
}

PFN_vkVoidFunction card_instance_call(VkInstance instance, const char *name) {
    if (strcmp(name, "vkGetInstanceProcAddr") == 0) return (PFN_vkVoidFunction)card_instance_call;
    if (strcmp(name, "vkGetDeviceProcAddr") == 0) return (PFN_vkVoidFunction)card_device_call;
    OFFER(CreateInstance)
    OFFER(CreateDevice)
    INSTANCE_CALLS(OFFER)
    return below.instance_call ? below.instance_call(instance, name) : NULL;
}
