// ONNX Runtime's GroupQueryAttention: rotary positions, a cache and causal attention in one node.
#include "frontends/onnx/converters.h"
#include "ir/error.h"
#include "te/ops/attention.h"
#include "te/ops/cache.h"
#include "te/ops/ops.h"

namespace tilewright::onnx {
namespace {

/// The positions of the node's inputs.
enum Operand : uint8_t {
  kQuery,
  kKey,
  kValue,
  kPastKey,
  kPastValue,
  kLastPlaces,
  kTotalLength,
  kCosines,
  kSines,
  kPositions,
  kBias,
  kSink,
  kKeyScale,
  kValueScale,
  kQueryNorm,
  kKeyNorm
};

void refuse_other_caches(Call& call) {
  const bool is_quantized =
      call.choice("k_quant_type", {"NONE", "PER_TENSOR", "PER_CHANNEL"}) != "NONE" ||
      call.choice("v_quant_type", {"NONE", "PER_TENSOR", "PER_CHANNEL"}) != "NONE" ||
      call.has_input(kKeyScale) || call.has_input(kValueScale);
  call.ignore("kv_cache_bit_width");
  if (!is_quantized && !call.flag("sliding_window_cache")) return;
  refuse(
      "a cache that is quantised, or that holds only a window, is not supported; build the model "
      "with a plain cache");
}

/// The queries, keys and values, each as [batch, heads, length, features].
std::vector<Tensor> split_operands(Call& call) {
  const int64_t heads = call.integer("num_heads");
  const int64_t groups = call.integer("kv_num_heads");
  if (call.has_input(kKey)) {
    return {ops::split_heads(call.input(kQuery), heads, "the queries"),
            ops::split_heads(call.input(kKey), groups, "the keys"),
            ops::split_heads(call.input(kValue), groups, "the values")};
  }
  const Index all = Index(heads) + Index(groups) * 2;
  return ops::split(ops::split_heads(call.input(kQuery), all.value(), "the packed operands"),
                    {heads, groups, groups}, 1);
}

class GroupedAttention {
 public:
  explicit GroupedAttention(Call& call)
      : call_(call),
        operands_(split_operands(call)),
        batch_(operands_[0].shape()[0]),
        count_(operands_[0].shape()[2]),
        total_(ops::sizes_from("total", {call.value(kTotalLength)}).front()),
        last_places_(ops::reshape(call.input(kLastPlaces), {batch_})) {
    ops::expect_indices(last_places_);
  }

  std::vector<Tensor> results() {
    const Tensor query = positioned(normalized(operands_[0], kQueryNorm, "q_norm_epsilon"));
    const Tensor keys =
        cached(kPastKey, positioned(normalized(operands_[1], kKeyNorm, "k_norm_epsilon")));
    const Tensor values = cached(kPastValue, operands_[2]);
    ops::AttentionOptions options{.cap = call_.real("softcap", 0)};
    if (const double scale = call_.real("scale", 0); scale != 0) options.scale = scale;
    const ops::Attention parts =
        ops::attention({query, keys, values, mask(keys.shape()[2])}, options);
    std::vector results{ops::merge_heads(with_sink(parts)), keys, values};
    if (call_.integer("qk_output", 0) != 0) refuse("'qk_output' is not supported; set it to 0");
    return results;
  }

 private:
  /// How many keys the cache of sequence `b` has before this call. In a prompt it has none.
  [[nodiscard]] Index start(const Index& b) const {
    return (to_index(last_places_(b)) + 1 - count_) * min(total_ - count_, 1);
  }

  Tensor normalized(const Tensor& x, Operand weights, const std::string& own_epsilon) {
    const double epsilon = call_.real(own_epsilon, call_.real("qk_norm_epsilon", 1e-6));
    return call_.has_input(weights) ? ops::rms_norm(x, call_.input(weights), -1, epsilon) : x;
  }

  Tensor positioned(const Tensor& x) {
    const bool is_interleaved = call_.flag("rotary_interleaved");
    const std::optional<Tensor> given = call_.optional_input(kPositions);
    if (!call_.flag("do_rotary")) return x;
    const Tensor positions =
        compute("positions", {batch_, count_}, [&](const Index& b, const Index& i) {
          if (!given) return Expr(start(b) + i);
          return select(equal(count_, total_), as_i64((*given)(0, 0)) + Expr(i),
                        as_i64((*given)(b, i)));
        });
    const Tensor cosines = call_.input(kCosines);
    ops::expect_rank(cosines, 2, "the cosines");
    return ops::rotary_embedding(x, ops::take(cosines, positions),
                                 ops::take(call_.input(kSines), positions), 2 * cosines.shape()[1],
                                 is_interleaved);
  }

  Tensor cached(Operand position, const Tensor& fresh) {
    Shape none = fresh.shape();
    none[2] = 0;
    const Tensor past = call_.optional_input(position).value_or(
        ops::full(none, Scalar::from_integer(fresh.type(), 0)));
    ops::expect_rank(past, 4, "the past");
    const Index& old_rows = past.shape()[2];
    const Index length = max(total_, old_rows);
    return ops::extend_cache(
        past, fresh, [&](const Index& b) { return start(b); },
        max(length - changed_rows(old_rows, length), 0), length);
  }

  /// The rows from the shortest sequence's start on. All the layers of a model share this size.
  Index changed_rows(const Index& old_rows, const Index& length) {
    const auto checked_start = [&](const Index& b) {
      return require(
          in_range(start(b), min(old_rows, total_ - count_) + 1), start(b),
          "the sequence lengths do not fit the cache and the total length; the mask must "
          "have an entry for each cached token and each new one");
    };
    const Expr identity = Expr(length) - checked_start(0);
    return call_.builder().shared_size(identity, [&] {
      const Var b("b", batch_);
      return size_from("new_rows", Expr(length) - min(minimum({b}, checked_start(b)), Expr(length)),
                       estimate(count_));
    });
  }

  Tensor mask(const Index& keys) {
    const bool is_causal = call_.flag("causal", true);
    const int64_t window = std::min(call_.integer("local_window_size", -1), ops::kBeyondAnyAxis);
    const auto is_seen = [&](const Index& b, const Index& i, const Index& j) {
      if (!is_causal) return j < start(b) + count_;
      // The first bound follows from the second, but sizes alone decide it.
      const Expr is_past = j <= total_ - count_ + i && j <= start(b) + i;
      return window < 0 ? is_past : is_past && j > start(b) + i - window;
    };
    const std::optional<Tensor> bias = call_.optional_input(kBias);
    if (bias) ops::expect_rank(*bias, 4, "the attention bias");
    const Index heads = bias ? bias->shape()[1] : 1;
    return compute("seen", {batch_, heads, count_, keys}, [&](const ops::Point& at) {
      Expr seen = is_seen(at[0], at[2], at[3]);
      if (!bias) return seen;
      const Index b = bias->shape()[0] == 1 ? 0 : at[0];
      return select(seen, (*bias)(b, at[1], at[2], at[3]), Scalar::lowest(bias->type()));
    });
  }

  /// A sink is one more score, whose share of the softmax goes to no value.
  Tensor with_sink(const ops::Attention& parts) {
    const std::optional<Tensor> sink = call_.optional_input(kSink);
    if (call_.integer("smooth_softmax", 0) != 1 && !sink) return parts.result;
    const Tensor totals = ops::reduce_log_sum_exp(parts.scores[2], {3}, false);
    return compute("damped", parts.result.shape(), [&](const ops::Point& at) {
      const Expr total = totals(at[0], at[1], at[2]);
      return parts.result(at) * sigmoid(sink ? total - (*sink)(at[1]) : total);
    });
  }

  Call& call_;
  std::vector<Tensor> operands_;
  Index batch_;
  /// The new tokens of each sequence, and the most that any has with its past.
  Index count_;
  Index total_;
  Tensor last_places_;
};

}  // namespace

Results grouped_query_attention(Call& call) {
  refuse_other_caches(call);
  call.optional_input(kKeyNorm);
  return GroupedAttention(call).results();
}

}  // namespace tilewright::onnx
