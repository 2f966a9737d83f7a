# Pretrained TimesFM 2.5, zero-shot or fine-tuned (needs the timesfm extra)
defaults: [_pretrained, _self_]
_target_: tsbench.models.timesfm.TimesFM
checkpoint: google/timesfm-2.5-200m-transformers # a Hugging Face name or a folder
