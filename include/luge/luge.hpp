// Luge's C++ interface, for C++11 and later. Link with -lluge; docs/bindings.md is the manual.
//
// What records returns a Status and never throws. What sets a recording up (Tracer, snapshot and
// Kinds::parse) throws luge::Error, and is left out under -fno-exceptions.
#ifndef LUGE_LUGE_HPP
#define LUGE_LUGE_HPP

#include <luge/luge.h>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#if __cplusplus >= 201703L
#include <string_view>
#endif

// A phase from here to the end of the block. The name is looked up once, so it must not vary.
#define LUGE_PHASE(name) LUGE_NUMBERED_PHASE_(name, __COUNTER__)
#define LUGE_NUMBERED_PHASE_(name, number) LUGE_DECLARE_PHASE_(name, number)
#define LUGE_DECLARE_PHASE_(name, number)                    \
    static const ::luge::Phase luge_phase_##number##_{name}; \
    const ::luge::ScopedPhase luge_scope_##number##_(luge_phase_##number##_)

namespace luge {

enum class Status {
    ok = LUGE_OK,
    bad_argument = LUGE_ERROR_ARGUMENT,
    not_started = LUGE_ERROR_NOT_STARTED,
    closed = LUGE_ERROR_CLOSED,
    limit = LUGE_ERROR_LIMIT,
    recorder_failed = LUGE_ERROR_RECORDER,
    output_failed = LUGE_ERROR_OUTPUT
};

inline const char* to_text(Status status) noexcept { return luge_status_text(static_cast<int>(status)); }

// A parameter that takes either kind of string, without a copy.
class Text {
public:
    Text(const char* text) noexcept : text_(text) {}
    Text(const std::string& text) noexcept : text_(text.c_str()) {}
    const char* c_str() const noexcept { return text_; }

private:
    const char* text_;
};

// ---- Phases ----

// A name that has been looked up. It is cheap to copy, and any thread may use it.
class Phase {
public:
    explicit Phase(Text name) noexcept : handle_(luge_phase(name.c_str())) {}
    Status start() const noexcept { return Status(luge_phase_start(handle_)); }
    Status stop() const noexcept { return Status(luge_phase_stop(handle_)); }
    const luge_phase_t* handle() const noexcept { return handle_; }

private:
    const luge_phase_t* handle_;
};

class ScopedPhase {
public:
    explicit ScopedPhase(Phase phase) noexcept : phase_(phase), status_(phase.start()) {}
    explicit ScopedPhase(Text name) noexcept : ScopedPhase(Phase(name)) {}
    ScopedPhase(const ScopedPhase&) = delete;
    ScopedPhase& operator=(const ScopedPhase&) = delete;
    ~ScopedPhase() {
        if (status_ == Status::ok) phase_.stop();
    }

    // How the start went.
    Status status() const noexcept { return status_; }

private:
    Phase phase_;
    Status status_;
};

// Starts at once, may be moved to any thread, and stops with its last owner.
class Range {
public:
    Range() noexcept = default;
    explicit Range(Phase phase) noexcept : id_(luge_range_start(phase.handle())) {}
    explicit Range(Text name) noexcept : Range(Phase(name)) {}
    Range(Range&& other) noexcept { std::swap(id_, other.id_); }
    Range& operator=(Range other) noexcept {
        std::swap(id_, other.id_);
        return *this;
    }
    ~Range() { stop(); }

    // Status::ok while the range is open, and otherwise why it is not.
    Status status() const noexcept { return id_ > 0 ? Status::ok : Status(id_); }

    Status stop() noexcept {
        if (id_ <= 0) return Status::not_started;
        const std::int64_t id = id_;
        id_ = LUGE_ERROR_NOT_STARTED;
        return Status(luge_range_stop(id));
    }

private:
    std::int64_t id_ = LUGE_ERROR_NOT_STARTED;
};

// ---- Events ----

struct Bytes {
    const void* data;
    std::size_t size;
};

// A parameter that takes a number, text, Bytes or a pointer, without a copy.
class Value {
public:
    template <class Integer, typename std::enable_if<std::is_integral<Integer>::value, int>::type = 0>
    Value(Integer number) noexcept
        : value_(std::is_signed<Integer>::value ? luge_int(static_cast<std::int64_t>(number))
                                                : luge_uint(static_cast<std::uint64_t>(number))) {}
    Value(double number) noexcept : value_(luge_double(number)) {}
    Value(const char* text) noexcept : value_(luge_text(text)) {}
    Value(const std::string& text) noexcept : Value(text.data(), text.size()) {}
#if __cplusplus >= 201703L
    Value(std::string_view text) noexcept : Value(text.empty() ? "" : text.data(), text.size()) {}
#endif
    Value(Bytes bytes) noexcept : value_(luge_bytes(bytes.data, bytes.size)) {}
    Value(const void* pointer) noexcept : value_(luge_pointer(pointer)) {}

    const luge_value_t& get() const noexcept { return value_; }

private:
    Value(const char* text, std::size_t size) noexcept : value_(luge_bytes(text, size)) {
        value_.type = LUGE_TEXT;
    }

    luge_value_t value_;
};

inline Status mark(Text name) noexcept { return Status(luge_mark(name.c_str())); }
inline Status counter(Text name, double value) noexcept { return Status(luge_counter(name.c_str(), value)); }
inline Status name_thread(Text name) noexcept { return Status(luge_name_thread(name.c_str())); }

// Gives a value to this thread's innermost open phase.
inline Status annotate(Text key, Value value) noexcept {
    return Status(luge_annotate(key.c_str(), &value.get()));
}

inline Status custom_event(Text name, const void* bytes, std::size_t size) noexcept {
    return Status(luge_custom_event(name.c_str(), bytes, size));
}

enum class FlowStep { start = LUGE_FLOW_START, step = LUGE_FLOW_STEP, end = LUGE_FLOW_END };

inline Status flow(Text name, std::uint64_t id, FlowStep step) noexcept {
    return Status(luge_flow(name.c_str(), id, static_cast<luge_flow_step_t>(step)));
}

// EventType<int, std::string> request("request", "id", "path");
// request.record(7, "/index.html");
template <class... Fields>
class EventType {
    static constexpr std::size_t count = sizeof...(Fields);
    static_assert(count <= LUGE_MAX_FIELDS, "an event type has too many fields");

    template <class>
    struct Field {
        using Name = Text;
    };

public:
    explicit EventType(Text name, typename Field<Fields>::Name... field_names) noexcept {
        // An array cannot be empty, hence the spare element.
        const luge_field_t fields[count + 1] = {{field_names.c_str(), Value(Fields()).get().type}...};
        handle_ = luge_event_type(name.c_str(), fields, count);
    }

    // Gives Status::bad_argument if a name was null, or a field was named twice.
    Status record(const Fields&... fields) const noexcept {
        const luge_value_t values[count + 1] = {Value(fields).get()...};
        return Status(luge_typed_event(handle_, values, count));
    }

private:
    const luge_event_type_t* handle_;
};

// ---- Control ----

enum class Kind : luge_kinds_t {
    function = LUGE_KIND_FUNCTION,
    library = LUGE_KIND_LIBRARY,
    phase = LUGE_KIND_PHASE,
    custom = LUGE_KIND_CUSTOM,
    typed = LUGE_KIND_TYPED,
    sched = LUGE_KIND_SCHED,
    counter = LUGE_KIND_COUNTER,
    mpi = LUGE_KIND_MPI,
    openmp = LUGE_KIND_OPENMP,
    gpu = LUGE_KIND_GPU,
    python = LUGE_KIND_PYTHON
};

class Kinds {
public:
    constexpr Kinds() noexcept : bits_(LUGE_KINDS_NONE) {}
    constexpr Kinds(Kind kind) noexcept : bits_(static_cast<luge_kinds_t>(kind)) {}
    constexpr explicit Kinds(luge_kinds_t bits) noexcept : bits_(bits) {}
    static constexpr Kinds all() noexcept { return Kinds(LUGE_KINDS_ALL); }
#ifdef __cpp_exceptions
    // Reads a list as --kinds takes it.
    static Kinds parse(Text list);
#endif

    constexpr bool contains(Kinds other) const noexcept { return (bits_ & other.bits_) == other.bits_; }
    constexpr bool empty() const noexcept { return bits_ == LUGE_KINDS_NONE; }
    constexpr luge_kinds_t bits() const noexcept { return bits_; }

private:
    luge_kinds_t bits_;
};

constexpr Kinds operator|(Kinds left, Kinds right) noexcept { return Kinds(left.bits() | right.bits()); }
constexpr Kinds operator|(Kind left, Kind right) noexcept { return Kinds(left) | Kinds(right); }
constexpr Kinds operator&(Kinds left, Kinds right) noexcept { return Kinds(left.bits() & right.bits()); }
constexpr Kinds operator-(Kinds left, Kinds right) noexcept { return Kinds(left.bits() & ~right.bits()); }
constexpr bool operator==(Kinds left, Kinds right) noexcept { return left.bits() == right.bits(); }
constexpr bool operator!=(Kinds left, Kinds right) noexcept { return !(left == right); }

inline Kinds kinds() noexcept { return Kinds(luge_kinds()); }
inline Status set_kinds(Kinds chosen) noexcept { return Status(luge_set_kinds(chosen.bits())); }
inline bool is_recording(Kinds any = Kinds::all()) noexcept { return luge_is_recording(any.bits()) != 0; }

enum class Scope { process = LUGE_PROCESS, this_thread = LUGE_THIS_THREAD, new_threads = LUGE_NEW_THREADS };

inline Status pause(Scope scope = Scope::process) noexcept {
    return Status(luge_pause(static_cast<luge_scope_t>(scope)));
}
inline Status resume(Scope scope = Scope::process) noexcept {
    return Status(luge_resume(static_cast<luge_scope_t>(scope)));
}

// Unlike pause and resume, these nest: the last one of a scope to end resumes.
class ScopedPause {
public:
    explicit ScopedPause(Scope scope = Scope::process) noexcept : scope_(scope) { count(1); }
    ScopedPause(const ScopedPause&) = delete;
    ScopedPause& operator=(const ScopedPause&) = delete;
    ~ScopedPause() { count(-1); }

private:
    void count(int change) const noexcept {
        static std::mutex mutex;
        static int of_process, of_new_threads;
        static thread_local int of_this_thread;
        const std::lock_guard<std::mutex> lock(mutex);
        int& open = scope_ == Scope::process       ? of_process
                    : scope_ == Scope::this_thread ? of_this_thread
                                                   : of_new_threads;
        open += change;
        open > 0 ? pause(scope_) : resume(scope_);
    }

    Scope scope_;
};

// ---- What throws ----

#ifdef __cpp_exceptions

class Error : public std::runtime_error {
public:
    Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
    Status status() const noexcept { return status_; }

private:
    Status status_;
};

namespace detail {
inline std::int64_t checked(std::int64_t result, const char* failure) {
    if (result >= 0) return result;
    const bool has_cause = result == LUGE_ERROR_RECORDER || result == LUGE_ERROR_OUTPUT;
    const Status status = Status(result);
    throw Error(status, std::string(failure) + ": " + (has_cause ? luge_last_error() : to_text(status)));
}
}  // namespace detail

inline Kinds Kinds::parse(Text list) {
    luge_kinds_t parsed = LUGE_KINDS_NONE;
    detail::checked(luge_parse_kinds(list.c_str(), &parsed), "cannot read the list of kinds");
    return Kinds(parsed);
}

// Saves all that the recording holds so far, and waits for it.
inline void snapshot(Text path) { detail::checked(luge_snapshot(path.c_str()), "cannot take a snapshot"); }

// Records the whole process's phases and events into a trace, without `luge record`.
class Tracer {
public:
    Tracer() noexcept = default;
    explicit Tracer(Text path)
        : id_(detail::checked(luge_tracer_open(path.c_str()), "cannot open a tracer")) {}
    Tracer(Tracer&& other) noexcept { std::swap(id_, other.id_); }
    Tracer& operator=(Tracer other) noexcept {
        std::swap(id_, other.id_);
        return *this;
    }
    ~Tracer() {
        if (is_open()) luge_tracer_close(id_);
    }

    bool is_open() const noexcept { return id_ != 0; }

    // Returns when the trace is complete. Unlike the destructor, it tells of a failure.
    void close() {
        const luge_tracer_t id = id_;
        id_ = 0;
        detail::checked(id != 0 ? luge_tracer_close(id) : LUGE_ERROR_CLOSED, "cannot close the tracer");
    }

private:
    luge_tracer_t id_ = 0;
};

#endif

}  // namespace luge

#endif
