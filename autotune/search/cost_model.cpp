#include "autotune/search/cost_model.h"

#include <xgboost/c_api.h>

#include <cmath>
#include <limits>

#include "ir/error.h"

namespace tilewright::tuning {
namespace {

constexpr size_t kFewestSamples = 12;
constexpr int kTrees = 80;
/// It does not matter how slow a clear loser is.
constexpr double kSlowest = 1.6;

void check(int status) {
  if (status != 0) internal_error(fmt::format("XGBoost failed: {}", XGBGetLastError()));
}

void add_row(const Features& of_default, const Features& features, std::vector<float>& rows) {
  append(rows, features);
  for (size_t i = 0; i < kFeatureCount; ++i) rows.push_back(features[i] - of_default[i]);
}

std::shared_ptr<void> matrix_of(const std::vector<float>& rows) {
  constexpr size_t kColumns = 2 * kFeatureCount;
  DMatrixHandle matrix = nullptr;
  check(XGDMatrixCreateFromMat_omp(rows.data(), rows.size() / kColumns, kColumns,
                                   std::numeric_limits<float>::quiet_NaN(), &matrix, 1));
  return {matrix, XGDMatrixFree};
}

}  // namespace

CostModel::CostModel(const std::vector<TrainingSet>& kernels) {
  std::vector<float> rows;
  std::vector<float> labels;
  for (const TrainingSet& kernel : kernels) {
    for (const auto& [features, relative] : kernel.samples) {
      add_row(kernel.of_default, features, rows);
      labels.push_back(static_cast<float>(std::log(std::min(relative, kSlowest))));
    }
  }
  if (labels.size() < kFewestSamples) return;
  const std::shared_ptr<void> matrix = matrix_of(rows);
  DMatrixHandle data = matrix.get();
  check(XGDMatrixSetFloatInfo(data, "label", labels.data(), labels.size()));

  BoosterHandle booster = nullptr;
  check(XGBoosterCreate(&data, 1, &booster));
  booster_ = {booster, XGBoosterFree};
  for (const auto& [name, value] : {std::pair{"objective", "reg:squarederror"},
                                    {"tree_method", "hist"},
                                    {"max_bin", "64"},
                                    {"max_depth", "5"},
                                    {"eta", "0.12"},
                                    {"min_child_weight", "3"},
                                    {"colsample_bytree", "0.5"},
                                    {"base_score", "0"},
                                    {"nthread", "1"},
                                    {"verbosity", "0"}}) {
    check(XGBoosterSetParam(booster, name, value));
  }
  for (int tree = 0; tree < kTrees; ++tree) check(XGBoosterUpdateOneIter(booster, tree, data));
}

std::vector<double> CostModel::predict(const Features& of_default,
                                       const std::vector<Features>& candidates) const {
  if (!is_trained() || candidates.empty()) return std::vector<double>(candidates.size());
  std::vector<float> rows;
  for (const Features& features : candidates) add_row(of_default, features, rows);
  bst_ulong count = 0;
  const float* predictions = nullptr;
  check(XGBoosterPredict(booster_.get(), matrix_of(rows).get(), 0, 0, 0, &count, &predictions));
  return {predictions, predictions + count};
}

double distance(const Features& a, const Features& b) {
  double sum = 0;
  for (size_t i = 0; i < kFeatureCount; ++i) sum += std::abs(a[i] - b[i]);
  return sum / kFeatureCount;
}

}  // namespace tilewright::tuning
