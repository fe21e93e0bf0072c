"""The works that a methods section may cite."""

from collections.abc import Iterable

from evaltrack._display.text import visible

_WORKS = {
    "Alpaydin, 1999": "Alpaydin, E. (1999). Combined 5×2 cv F test for comparing supervised "
    "classification learning algorithms. Neural Computation, 11(8), 1885–1892.",
    "Angelopoulos et al., 2023": "Angelopoulos, A. N., Bates, S., Fannjiang, C., Jordan, M. I., "
    "and Zrnic, T. (2023). Prediction-powered inference. Science, 382(6671), 669–674.",
    "Bayle et al., 2020": "Bayle, P., Bayle, A., Janson, L., and Mackey, L. (2020). "
    "Cross-validation confidence intervals for test error. Advances in Neural Information "
    "Processing Systems, 33, 16339–16350.",
    "Berger, 1982": "Berger, R. L. (1982). Multiparameter hypothesis testing and acceptance "
    "sampling. Technometrics, 24(4), 295–300.",
    "Bouckaert and Frank, 2004": "Bouckaert, R. R., and Frank, E. (2004). Evaluating the "
    "replicability of significance tests for comparing learning algorithms. Advances in Knowledge "
    "Discovery and Data Mining (PAKDD), 3–12.",
    "Benavoli et al., 2017": "Benavoli, A., Corani, G., Demšar, J., and Zaffalon, M. (2017). Time "
    "for a change: a tutorial for comparing multiple classifiers through Bayesian analysis. "
    "Journal of Machine Learning Research, 18(77), 1–36.",
    "Clopper and Pearson, 1934": "Clopper, C. J., and Pearson, E. S. (1934). The use of confidence "
    "or fiducial limits illustrated in the case of the binomial. Biometrika, 26(4), 404–413.",
    "Angelopoulos, Duchi and Zrnic, 2023": "Angelopoulos, A. N., Duchi, J. C., and Zrnic, T. "
    "(2023). PPI++: efficient prediction-powered inference. arXiv:2311.01453.",
    "Bell and McCaffrey, 2002": "Bell, R. M., and McCaffrey, D. F. (2002). Bias reduction in "
    "standard errors for linear regression with multi-stage samples. Survey Methodology, 28(2), "
    "169–181.",
    "Calderon et al., 2025": "Calderon, N., Reichart, R., and Dror, R. (2025). The alternative "
    "annotator test for LLM-as-a-judge: how to statistically justify replacing human annotators "
    "with LLMs. arXiv:2501.10970.",
    "Cohen, 1960": "Cohen, J. (1960). A coefficient of agreement for nominal scales. Educational "
    "and Psychological Measurement, 20(1), 37–46.",
    "Cohen, 1968": "Cohen, J. (1968). Weighted kappa: nominal scale agreement with provision for "
    "scaled disagreement or partial credit. Psychological Bulletin, 70(4), 213–220.",
    "Egami et al., 2023": "Egami, N., Hinck, M., Stewart, B. M., and Wei, H. (2023). Using "
    "imperfect surrogates for downstream inference: design-based supervised learning for social "
    "science applications of large language models. Advances in Neural Information Processing "
    "Systems, 36.",
    "Krippendorff, 2004": "Krippendorff, K. (2004). Content Analysis: An Introduction to Its "
    "Methodology (2nd ed.). Sage.",
    "Clark, 1973": "Clark, H. H. (1973). The language-as-fixed-effect fallacy: a critique of "
    "language statistics in psychological research. Journal of Verbal Learning and Verbal "
    "Behavior, 12(4), 335–359.",
    "Demšar, 2006": "Demšar, J. (2006). Statistical comparisons of classifiers over multiple data "
    "sets. Journal of Machine Learning Research, 7, 1–30.",
    "Dietterich, 1998": "Dietterich, T. G. (1998). Approximate statistical tests for comparing "
    "supervised classification learning algorithms. Neural Computation, 10(7), 1895–1923.",
    "Efron and Tibshirani, 1997": "Efron, B., and Tibshirani, R. (1997). Improvements on "
    "cross-validation: the .632+ bootstrap method. Journal of the American Statistical "
    "Association, 92(438), 548–560.",
    "Forman, 2008": "Forman, G. (2008). Quantifying counts and costs via classification. Data "
    "Mining and Knowledge Discovery, 17(2), 164–206.",
    "Hall, 1992": "Hall, P. (1992). On the removal of skewness by transformation. Journal of the "
    "Royal Statistical Society, Series B, 54(1), 221–228.",
    "Hillard, Purpura and Wilkerson, 2008": "Hillard, D., Purpura, S., and Wilkerson, J. (2008). "
    "Computer-assisted topic classification for mixed-methods social science research. Journal of "
    "Information Technology & Politics, 4(4), 31–46.",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics, 6(2), 65–70.",
    "Hopkins and King, 2010": "Hopkins, D. J., and King, G. (2010). A method of automated "
    "nonparametric content analysis for social science. American Journal of Political Science, "
    "54(1), 229–247.",
    "Hsu, 1984": "Hsu, J. C. (1984). Constrained simultaneous confidence intervals for multiple "
    "comparisons with the best. The Annals of Statistics, 12(3), 1136–1144.",
    "Kuhn, 2014": "Kuhn, M. (2014). Futility analysis in the cross-validation of machine learning "
    "models. arXiv:1405.6974.",
    "Lazarus et al., 2018": "Lazarus, E., Lewis, D. J., Stock, J. H., and Watson, M. W. (2018). "
    "HAR inference: recommendations for practice. Journal of Business & Economic Statistics, "
    "36(4), 541–559.",
    "Lei, 2020": "Lei, J. (2020). Cross-validation with confidence. Journal of the American "
    "Statistical Association, 115(532), 1978–1997.",
    "McNemar, 1947": "McNemar, Q. (1947). Note on the sampling error of the difference between "
    "correlated proportions or percentages. Psychometrika, 12(2), 153–157.",
    "Miller, 2024": "Miller, E. (2024). Adding error bars to evals: a statistical approach to "
    "language model evaluations. arXiv:2411.00640.",
    "Nadeau and Bengio, 2003": "Nadeau, C., and Bengio, Y. (2003). Inference for the "
    "generalization error. Machine Learning, 52(3), 239–281.",
    "Pedregosa et al., 2011": "Pedregosa, F., et al. (2011). Scikit-learn: machine learning in "
    "Python. Journal of Machine Learning Research, 12, 2825–2830.",
    "Rubin, 1981": "Rubin, D. B. (1981). The Bayesian bootstrap. The Annals of Statistics, 9(1), "
    "130–134.",
    "Wilson, 1927": "Wilson, E. B. (1927). Probable inference, the law of succession, and "
    "statistical inference. Journal of the American Statistical Association, 22(158), 209–212.",
    "Zou and Donner, 2008": "Zou, G. Y., and Donner, A. (2008). Construction of confidence limits "
    "about effect measures: a general approach. Statistics in Medicine, 27(10), 1693–1702.",
}


def with_references(paragraphs: Iterable[Iterable[str]]) -> str:
    """The sentences of each paragraph, and then the works that they cite."""
    texts = [text for each in paragraphs if (text := visible(" ".join(each)))]
    cited = [work for citation, work in sorted(_WORKS.items()) if citation in " ".join(texts)]
    return "\n\n".join([*texts, *cited])
