# Pretrained Chronos-Bolt or Chronos-2, zero-shot or fine-tuned (needs the chronos extra)
defaults: [_pretrained, _self_]
_target_: tsbench.models.chronos.Chronos
checkpoint: amazon/chronos-bolt-small # a Hugging Face name, such as amazon/chronos-2, or a folder
joint: false # Chronos-2 reads all channels and known inputs together; false only in runs that predate it
_presets_:
  model.joint: true
