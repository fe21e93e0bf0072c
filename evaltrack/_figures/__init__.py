"""Figures, drawn by matplotlib. Only a command that draws imports this package.

Text in the SVG files is text, so any script displays in the viewer's fonts. In a comparison the
best eight models each keep one colour-blind-safe colour; the others are slate, and baselines grey.

- **Curves** of several models show the leading five.
- **A confusion matrix** has counts up to 30 classes. Past 100 classes, the 100 largest are drawn.
  On a phone a large one scrolls sideways.
- **Residuals** show a random 1,200 rows and the 30 worst.
- **ROC and precision-recall curves** pool the folds and, with over two classes and no `--positive`,
  each class against the rest (at most 200,000 scores). Their areas therefore differ from `roc_auc`
  and `average_precision`, which are means.
- **Learning curves and tuning** are drawn on the metric of the study that recorded them, also in
  `compare --metric`. A learning curve's band spans the middle 80% of the folds.
"""
