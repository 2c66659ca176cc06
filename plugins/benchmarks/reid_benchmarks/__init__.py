"""Public benchmarks, read in their published layouts and split by their usual protocols."""

from reid_core import Component, hookimpl


@hookimpl
def reid_datasets() -> list[Component]:
    return [
        Component(
            "viper",
            "VIPeR: cam_a/000_45.bmp and cam_b/",
            "reid_benchmarks.two_views:Viper",
            paper="Gray and Tao, ECCV 2008",
        ),
        Component(
            "grid",
            "GRID: probe/0001_1_25004_107_32_106_221.jpeg and gallery/",
            "reid_benchmarks.two_views:Grid",
            paper="Loy, Liu and Gong, ICIP 2013",
        ),
        Component(
            "prid450s",
            "PRID450s: cam_a/img_0001.png and cam_b/",
            "reid_benchmarks.two_views:Prid450s",
            paper="Roth, Hirzer, Köstinger, Beleznai and Bischof, 2014",
        ),
        Component(
            "caviar4reid",
            "CAVIAR4REID: CAVIARa/0001001.jpg",
            "reid_benchmarks.one_pool:Caviar",
            paper="Cheng, Cristani, Stoppa, Bazzani and Murino, BMVC 2011",
        ),
        Component(
            "3dpes",
            "3DPeS: RGB/100_3_FRAME_26_RGB.bmp",
            "reid_benchmarks.one_pool:ThreeDPes",
            paper="Baltieri, Vezzani and Cucchiara, 2011",
        ),
        Component(
            "ilids",
            "iLIDS: Persons/0001001.jpg",
            "reid_benchmarks.one_pool:Ilids",
            paper="Zheng, Gong and Xiang, BMVC 2009",
        ),
        Component(
            "ethz",
            "ETHZ: seq1/p001/*.png",
            "reid_benchmarks.one_pool:Ethz",
            paper="Ess, Leibe and Van Gool, ICCV 2007; Schwartz and Davis, 2009",
        ),
        Component(
            "cuhk03",
            "CUHK03: cuhk-03.mat, images_detected/1_001_1_01.png, or cuhk03-np",
            "reid_benchmarks.cuhk03:Cuhk03",
            paper="Li, Zhao, Xiao and Wang, CVPR 2014; 767/700 from Zhong et al., CVPR 2017",
        ),
        Component(
            "market1501",
            "Market-1501: bounding_box_train/, query/ and bounding_box_test/",
            "reid_benchmarks.market:Market",
            paper="Zheng, Shen, Tian, Wang, Wang and Tian, ICCV 2015",
        ),
        Component(
            "msmt17",
            "MSMT17: list_train.txt and the other lists, with train/ or mask_train_v2/",
            "reid_benchmarks.msmt17:Msmt17",
            paper="Wei, Zhang, Gao and Tian, CVPR 2018",
        ),
        Component(
            "veri776",
            "VeRi-776: image_train/, image_query/ and image_test/",
            "reid_benchmarks.market:Veri",
            paper="Liu, Liu, Mei and Ma, ECCV 2016",
        ),
        Component(
            "mars",
            "MARS: bbox_train/, bbox_test/ and info/",
            "reid_benchmarks.tracklets:Mars",
            paper="Zheng, Bie, Sun, Wang, Su, Wang and Tian, ECCV 2016",
        ),
        Component(
            "ilids_vid",
            "iLIDS-VID: sequences/cam1/person001/*.png and cam2/",
            "reid_benchmarks.tracklets:IlidsVid",
            paper="Wang, Gong, Zhu and Wang, ECCV 2014",
        ),
        Component(
            "prid2011",
            "PRID2011: multi_shot/cam_a/person_0001/*.png and cam_b/",
            "reid_benchmarks.tracklets:Prid2011",
            paper="Hirzer, Beleznai, Roth and Bischof, SCIA 2011",
        ),
    ]
