import pandas as pd
import pytest

from evaltrack._data.side_tables import read_costs, read_new_rows, read_table
from evaltrack._errors import InputError
from evaltrack._options.reading import ReadOptions

PLAIN = ReadOptions()


@pytest.mark.parametrize(
    "source",
    [
        ",0,1\n0,0,1.5\n1,50,0\n",
        "actual;1.0;0.0\n1;0;50\n0;1,5;0\n",
        "Costs in euros\n\n,0,1,\n0,0,1.5,\n1,50,0,\n",
        ",predicted,\nactual,0,1\n0,0,1.5\n1,50,0\n",
        {1: {1: 0, 0: 50}, 0: {0: 0, 1: 1.5}},
        pd.DataFrame([[0, 1.5], [50, 0]]),
        pd.DataFrame({"actual": [1, 0], "0": [50, 0], "1": [0, 1.5]}),
    ],
)
def test_costs_have_the_actual_class_in_rows(write, source):
    source = write(source) if isinstance(source, str) else source
    costs = read_costs(source, ["0", "1"], ReadOptions(no_header=True, sheet="of the data"))
    assert costs.tolist() == [[0, 1.5], [50, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",a,b\na,0,1\n", "no row for 'b'"),
        (",a,c\na,0,1\nb,1,0\n", "labelled 'c', which is not a class"),
        (",a,a\na,0,1\nb,1,0\n", "two columns for 'a'"),
        (",a,b\na,0,high\nb,1,0\n", "'high'"),
        (",a,b\na,0,\nb,1,0\n", "actual 'a' and predicted 'b'"),
        (',a,b\na,0,"1,000"\nb,1,0\n', "--decimal"),
        ("0,1\n1,0\n", "first row and first column must name the classes"),
        ("a\nb\n", "not a cost matrix"),
    ],
)
def test_bad_costs_are_explained(write, content, message):
    with pytest.raises(InputError, match=message):
        read_costs(write(content), ["a", "b"], PLAIN)


def test_imported_predictions(write):
    path = write("row,part,Predicted,score:a,score:A\n0,cv, 1.0 ,0.25,0.75\n")
    table = read_table(path, PLAIN, as_text=["predicted"])
    assert table.frame.to_dict("records") == [
        {"row": 0, "part": "cv", "Predicted": "1.0", "score:a": 0.25, "score:A": 0.75}
    ]


def test_scores_of_models_named_by_numbers(write):
    table = read_table(write("dataset;0.1;10\niris;0,5;0,75\nwine;0,25;1\n"), PLAIN)
    assert table.frame["10"].tolist() == [0.75, 1]


def test_new_rows_are_typed_as_in_training(load, write):
    trained = load("Code,ok,size,label\n7,true,1,a\n007,false,2,b\nx,unsure,3,a\n")
    path = write('note,SIZE,code,ok\n hi ,"1,200.5",7.0,TRUE\nNA,,007,FALSE\n', "new.csv")
    new = read_new_rows(path, trained.kinds, PLAIN)
    written, features = new.written, new.features
    assert written.to_numpy().tolist() == [
        [" hi ", "1,200.5", "7.0", "TRUE"],
        ["NA", "", "007", "FALSE"],
    ]
    pd.testing.assert_frame_equal(features[["Code", "ok"]], trained.table[["Code", "ok"]][:2])
    assert features["size"].fillna(0).tolist() == [1200.5, 0]


def test_new_rows_from_a_frame():
    frame = pd.DataFrame({"code": [7.0, None]}, index=[5, 3])
    features = read_new_rows(frame, {"code": "category"}, PLAIN).features
    assert features["code"].fillna("").to_dict() == {0: "7", 1: ""}


def test_a_single_column_of_texts_is_not_cut_at_its_commas(write):
    texts = ["Hello, you", "plain", "one, two, three", "a; b"]
    features = read_new_rows(write("\n".join(["text", *texts])), {"text": "text"}, PLAIN).features
    assert features["text"].tolist() == texts


def test_new_rows_need_every_feature(write):
    with pytest.raises(InputError, match="needs the column 'size'"):
        read_new_rows(write("x,y\n1,2\n"), {"size": "number"}, PLAIN)
