"""The works that a methods section may cite."""

_WORKS = {
    "Alpaydin, 1999": "Alpaydin, E. (1999). Combined 5×2 cv F test for comparing supervised "
    "classification learning algorithms. Neural Computation, 11(8), 1885–1892.",
    "Benavoli et al., 2017": "Benavoli, A., Corani, G., Demšar, J., and Zaffalon, M. (2017). Time "
    "for a change: a tutorial for comparing multiple classifiers through Bayesian analysis. "
    "Journal of Machine Learning Research, 18(77), 1–36.",
    "Demšar, 2006": "Demšar, J. (2006). Statistical comparisons of classifiers over multiple data "
    "sets. Journal of Machine Learning Research, 7, 1–30.",
    "Dietterich, 1998": "Dietterich, T. G. (1998). Approximate statistical tests for comparing "
    "supervised classification learning algorithms. Neural Computation, 10(7), 1895–1923.",
    "Efron and Tibshirani, 1997": "Efron, B., and Tibshirani, R. (1997). Improvements on "
    "cross-validation: the .632+ bootstrap method. Journal of the American Statistical "
    "Association, 92(438), 548–560.",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics, 6(2), 65–70.",
    "Kuhn, 2014": "Kuhn, M. (2014). Futility analysis in the cross-validation of machine learning "
    "models. arXiv:1405.6974.",
    "Lazarus et al., 2018": "Lazarus, E., Lewis, D. J., Stock, J. H., and Watson, M. W. (2018). "
    "HAR inference: recommendations for practice. Journal of Business & Economic Statistics, "
    "36(4), 541–559.",
    "Nadeau and Bengio, 2003": "Nadeau, C., and Bengio, Y. (2003). Inference for the "
    "generalization error. Machine Learning, 52(3), 239–281.",
    "Pedregosa et al., 2011": "Pedregosa, F., et al. (2011). Scikit-learn: machine learning in "
    "Python. Journal of Machine Learning Research, 12, 2825–2830.",
    "Wilson, 1927": "Wilson, E. B. (1927). Probable inference, the law of succession, and "
    "statistical inference. Journal of the American Statistical Association, 22(158), 209–212.",
}


def cited_in(text: str) -> list[str]:
    return [work for citation, work in _WORKS.items() if citation in text]
