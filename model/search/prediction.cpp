#include "model/search/prediction.h"

#include <algorithm>

#include "kernels/base/records.h"
#include "model/search/candidate_set.h"

namespace shortlist::model {

std::vector<v1::Prediction> predict(const Model& model, const kernels::Task& task, size_t count) {
  const CandidateSet candidates({{model, FeatureExtractor(task)}, {}}, 0,
                                std::min<size_t>(count, UINT32_MAX) * 2);
  std::vector<v1::Prediction> predictions;
  for (const size_t index : candidates.ranking()) {
    if (predictions.size() == count) break;
    v1::Prediction& prediction = predictions.emplace_back();
    *prediction.mutable_config() = kernels::to_proto(task.config(candidates[index].point));
    prediction.set_score(candidates.score(candidates[index].point));
  }
  return predictions;
}

}  // namespace shortlist::model
