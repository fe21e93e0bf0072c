"""Pretrained sentence encoders: finding one, running it, and keeping its vectors.

The preset `embedding` puts each text's vector, centred and scaled on the training rows, beside the
usual features. It then fits `logistic`, or `ridge` for regression. The encoder is frozen, and never
sees a label. These arguments choose it, and any others go to the linear model, as in
`embedding(C=between(1, 100, log=True))`:

- `model`: A name on the hub, or a folder, which comes first if both exist. In a study file, a
  folder is looked for beside that file.
- `revision`: A commit, tag or branch on the hub. Without it, the default encoder has a fixed
  commit, and any other its newest.
- `prompt`: Text to put before each text, in place of the encoder's default. E5 models expect
  `prompt='query: '`.

The default encoder, at the commit `1110a243`, runs in ONNX Runtime with no torch, on the export
`Xenova/all-MiniLM-L6-v2`. A test holds its vectors to within 0.00001 of sentence-transformers' own.
Any other name, revision or folder is run by sentence-transformers, which follows the encoder's own
settings and layers.

On Linux, torch brings gigabytes of CUDA unless you install its CPU build first. Encoders always run
on the CPU. One that needs code of its own is refused, and so is one that has only ONNX weights.

**What it gains.** These are cross-validated error rates on samples of 1,000 rows, with the default
splits and test. "Best word counts" is the best of `linear-svm`, `logistic`, `naive-bayes` and
`ridge`.

| Texts | Sample | Best word counts | `embedding` | Verdict, with Holm's p |
|---|---|---|---|---|
| Headlines, 27 topics | 2 | 0.564 | 0.414 | Better, p < 0.001 |
| | 3 | 0.571 | 0.417 | Better, p < 0.001 |
| Bill titles, 20 topics | 2 | 0.367 | 0.281 | Better, p = 0.002 |
| | 3 | 0.346 | 0.266 | Better, p = 0.01 |

`python benchmarks/embedding.py NYTimes.csv USCongress.csv` makes the table. The preset's settings
were chosen on sample 1, which shares no row with these. The files come from the R package
RTextTools: Amber E. Boydstun compiled the headlines, and John D. Wilkerson and E. Scott Adler the
bills. Like any public texts, they may have been among those that trained the encoder.

**Time and the cache.** Each distinct text is encoded once, before any fit, for all folds, curves,
candidates and models. With the default encoder a bill's title takes about 10 ms of one x86-64 core,
and longer texts take longer. Encoding uses all cores, or `OMP_NUM_THREADS` of them. Workers get the
vectors, and need neither the encoder nor the extra.

`run`, `finalize`, `register`, `predict` and `score` share a cache, `~/.cache/evaltrack/vectors` (or
under `EVALTRACK_CACHE_DIR`). It holds each text's hash and its vector. Vectors say much about their
texts, so only you can read the folder. It is never pruned, and you can delete it at any time.

**The record.** A run logs `model.encoder` and `model.encoder_revision`: the commit, or for a folder
a hash of all its files but hidden ones. That revision and the prompt are in the model's
fingerprint. The recorded spec names the commit, so `finalize` and `register` find the same encoder
after the hub has moved on. If a folder has moved, give `--model "embedding(model='FOLDER')"`, with
the model's other arguments.

The saved model holds the encoder, and is that much larger. It needs no evaltrack, folder or
network: only what its `requirements.txt` lists.

**Edge cases.**

- **A long text.** The encoder reads its start: 256 tokens for the default. The word counts cover
  all of it.
- **A blank text.** It counts as an average one.
- **Several text columns.** Each gets a vector of its own.
- **No text column.** An error. Name one with `--text`.
- **No network.** An encoder that was downloaded before is used. `HF_HUB_OFFLINE=1` skips the
  attempt to connect.
- **A private model.** Set `HF_TOKEN`.
- **Other rows.** They never change a text's vector, because each text is run alone.
"""
